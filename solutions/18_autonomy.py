"""Answers for lesson 18."""

from dataclasses import replace


def run_stages(stages):
    done = {}
    for name, stage in stages.items():
        try:
            result = stage(done)
        except Exception:
            return name, done
        if result is None:
            return name, done
        done[name] = result
    return None, done


def share_out(specialists, budget):
    left = {"model_calls": budget.model_calls - 1, "tool_calls": budget.tool_calls, "tokens": budget.tokens}
    runs = []
    for specialist in specialists:
        if left["model_calls"] < 1:
            break
        runs.append(specialist(replace(budget, **left)))
        left = {name: max(0, amount - runs[-1].spent[name]) for name, amount in left.items()}
    return runs


def lowest_level(rows, levels, floor):
    for level in levels:
        results = [row["result"] for row in rows if row["level"] == level]
        if results and "misled" not in results and results.count("solved") / len(results) >= floor:
            return level
    return None
