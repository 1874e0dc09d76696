"""Answers for lesson 00."""


def route(run):
    if "security" in run.reasons:
        return "security team"
    return "support team" if run.decision == "escalate" else "customer"


def needs_manager(customer, statuses):
    in_trouble = any(each["status"] != "operational" for each in statuses)
    return customer.get("plan") == "Enterprise" and in_trouble
