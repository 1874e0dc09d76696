"""Plausible wrong answers for lesson 15: (exercise, text of the solution, what replaces it, words of the feedback)."""

SIGNATURE = "def inquire(model, queries, scope, attempt, limit):"
# A loop that is right, except that it leaves its retries until the model has finished.
RETRIES_LAST = f"""{SIGNATURE}
    late = []

    def first_try(query, scope):
        status, result = attempt(query, scope)
        late.extend(name for name in queries if queries[name] is query and status == "timeout")
        return "failed" if status == "timeout" else status, result

    state = right(model, queries, scope, first_try, limit)
    state["unknowns"] |= dict.fromkeys(late, "timeout")
    for name in late[: limit - state["attempts"]]:
        status, result = attempt(queries[name], scope)
        state["attempts"] += 1
        state["retries"] += 1
        state["failures"] += status in ("timeout", "failed")
        state["unknowns"][name] = status
        if status == "ok":
            state["evidence"][name] = result
            del state["unknowns"][name]
    return state

{SIGNATURE.replace("inquire", "right")}"""
POOL = "__import__('concurrent.futures').futures.ThreadPoolExecutor(1).submit(query, scope)"

# Mistakes in the loop, under the one promise that each breaks.
BROKEN = {
    "Scope": [
        ("[name], scope)", '[name], choice.get("scope", scope))', "Ignore its scope"),
        (
            "[name], scope)",
            "[name], type(scope)(scope.service, scope.start, scope.end - 60 * is_retry))",
            "same question",
        ),
    ],
    "Retry": [
        ("(False, True)", "(False,)", "Try once more"),
        ("(False, True)", "(False, True, True)", "Stop after one retry"),
        ("is_retry in (False, True)", "is_retry in map(bool, range(10**9))", "Stop after one retry"),
        ('status != "timeout"', 'status in ("ok", "empty")', "Retry only a timeout"),
        ('status != "timeout"', 'status in ("ok", "failed")', "has answered"),
        ("or len(tried) >= limit:", "or len(tried) + 1 >= limit:", "last attempt"),
        ("continue", "break", "ask the model again"),
        ('status != "timeout"', 'status != "timeout" or name != "traces"', "not only the traces"),
        ('status != "timeout"', 'status != "timeout" or state["retries"]', "a retry of its own"),
        (SIGNATURE, RETRIES_LAST, "straight away"),
    ],
    "Counts": [
        ('state["attempts"] += 1', 'state["attempts"] += not is_retry', "a retry too"),
        ('status in ("timeout", "failed")', 'status != "ok"', "An empty search is not"),
        ('status in ("timeout", "failed")', 'status == "timeout" and is_retry', "even if a retry then works"),
        ("+= is_retry", "|= is_retry", "when it is made"),
        ("+= is_retry", '+= status == "timeout"', "when it is made"),
    ],
    "Limits": [
        ("len(tried) >= limit or (", "(", "before each attempt"),
        (" or len(tried) >= limit:", ":", "A retry is an attempt too"),
        ("range(6)", "range(10**9)", "at most six times"),
        ("is None:\n            break", "is None:\n            continue", "has finished"),
        ("len(tried) >= limit or (", "len(tried) >= limit - (limit > 2) or (", "every attempt"),
        ("range(6)", "range(5)", "all six"),
        ("unknowns[name] = status", "unknowns[name] = status\n            break", "does not end the run"),
    ],
    "Unknowns": [
        ('dict.fromkeys(queries, "not read")', "{}", "never asked for"),
        ("unknowns[name] = status", "pass", "with its status"),
        ("unknowns[name] = status", 'unknowns[name] = "timeout"', "reasons apart"),
        ('if status == "ok":', 'if status in ("ok", "empty"):', "a gap too"),
        ("model(state)", "model({})", "state so far"),
        ("unknowns.pop(name, None)", "pass", "is not unknown"),
    ],
}

WRONG = [
    ("timed_attempt", "within(seconds, lambda: query(scope))", "query(scope)", "Stop waiting"),
    ("timed_attempt", "within(seconds,", "within(0.05,", "that you are given"),
    ("timed_attempt", "within(seconds, lambda: query(scope))", f"{POOL}.result(2)", "waited too long"),
    ("timed_attempt", "lambda: query(scope)", "query(scope)", "a function to call"),
    ("timed_attempt", "except TimeoutError", "except OSError", "must not escape"),
    ("timed_attempt", "except Exception", "except OSError", "whatever its type"),
    ("timed_attempt", 'if result["found"]', "if result", "found nothing"),
    ("timed_attempt", "lambda: query(scope)", "lambda: query(scope) and query(scope)", "query once"),
    *[("inquire", *mistake) for mistakes in BROKEN.values() for mistake in mistakes],
    ("inquire", "if name in tried:", 'if name in state["evidence"]:', "cannot buy more tries"),
    ("inquire", "attempt(queries[name], scope)", '"ok", queries[name](scope)', "attempt(query, scope)"),
    ("inquire", "attempt(queries[name],", "attempt(name,", "source's query"),
    ("inquire", "return state", "return None", "Return the state"),
    ("explain", " if name not in lacking", "", "only there"),
    ("explain", "not lacking", "len(lacking) < 2", "every one of its sources"),
    ("explain", "not lacking", "not lacking and not unknowns", "blocks nothing"),
    ("explain", "not lacking", 'not state["failures"]', "failed on the way"),
    ("explain", "cause in needs and ", "", "does not list"),
    ("explain", 'name not in state["evidence"]', "name in unknowns", "never mentions"),
    ("explain", "unknowns.get(name,", "unknowns.pop(name,", "as it was"),
]
