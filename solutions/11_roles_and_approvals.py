"""Answers for lesson 11."""


def advise(reading):
    if reading is None:
        return "leave it"
    if reading["ready"] == 0:
        return "restart"
    if reading["cpu"] >= 90:
        return "scale out"
    if reading["queued"] > 0 and reading["finished"] == 0:
        return "restart"
    return "leave it"


def spend(approvals, tool, arguments, requester, now):
    for approval in approvals:
        same = approval["tool"] == tool and approval["arguments"] == arguments and approval["requester"] == requester
        if same and approval["status"] == "approved" and now < approval["expires"]:
            approval["status"] = "used"
            return True
    return False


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
