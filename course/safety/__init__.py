"""What holds whatever the model does: redaction, roles, approvals, the audit log and the danger screen."""
