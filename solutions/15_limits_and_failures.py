"""Answers for lesson 15."""

from course.safety.deadline import within


def timed_attempt(query, scope, seconds):
    try:
        result = within(seconds, lambda: query(scope))
    except TimeoutError:
        return "timeout", None
    except Exception:
        return "failed", None
    return ("ok", result) if result["found"] else ("empty", None)


def inquire(model, queries, scope, attempt, limit):
    # Every source starts as an unknown, so no way out of the loop can forget one.
    unknowns = dict.fromkeys(queries, "not read")
    state = {"evidence": {}, "unknowns": unknowns, "attempts": 0, "failures": 0, "retries": 0}
    tried = []
    for _ in range(6):
        if len(tried) >= limit or (choice := model(state)) is None:
            break
        name = choice["source"]
        if name in tried:
            continue
        for is_retry in (False, True):
            status, result = attempt(queries[name], scope)
            tried.append(name)
            state["attempts"] += 1
            state["retries"] += is_retry
            state["failures"] += status in ("timeout", "failed")
            if status != "timeout" or len(tried) >= limit:
                break
        if status == "ok":
            state["evidence"][name] = result
            unknowns.pop(name, None)
        else:
            unknowns[name] = status
    return state


def explain(cause, needs, state):
    unknowns = state["unknowns"]
    lacking = [name for name in needs.get(cause, []) if name not in state["evidence"]]
    return {
        "cause": cause if cause in needs and not lacking else "unknown",
        "blocked_by": {name: unknowns.get(name, "not read") for name in lacking},
        "also_unknown": {name: why for name, why in unknowns.items() if name not in lacking},
    }
