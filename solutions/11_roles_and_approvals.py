"""Answers for lesson 11."""

from copy import deepcopy


def permit(approvals, tool, arguments, requester, now):
    call = {"tool": tool, "arguments": arguments, "requester": requester}
    same = [entry for entry in approvals if now < entry["expires"] and all(entry[key] == call[key] for key in call)]
    for entry in same:
        if entry["status"] == "approved":
            entry["status"] = "used"
            return None
    for entry in same:
        if entry["status"] == "waiting":
            return entry["id"]
    approvals.append({"id": f"APR-{len(approvals) + 1}", **deepcopy(call), "status": "waiting", "expires": now + 3600})
    return approvals[-1]["id"]


def act_and_look(act, look):
    try:
        act()
        action = "done"
    except TimeoutError:  # It may have happened, so it is not sent again.
        action = "unknown"
    try:
        return action, look()
    except TimeoutError:
        return action, "unknown"
