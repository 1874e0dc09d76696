"""Answers for lesson 12."""

import json


def to_result(event):
    shown = {key: event[key] for key in ("status", "result", "error") if key in event}
    if "proposal" in event:
        shown["approval"] = event["proposal"]["approval"]
    failed = event["status"] not in ("ok", "awaiting_approval")
    return {"content": [{"type": "text", "text": json.dumps(shown)}], "isError": failed}


def respond(message, listing, use):
    if "id" not in message:
        return None
    reply = {"jsonrpc": "2.0", "id": message["id"]}
    params = message.get("params", {})
    if message["method"] == "tools/list":
        return reply | {"result": {"tools": listing}}
    if message["method"] != "tools/call":
        return reply | {"error": {"code": -32601, "message": "No such method."}}
    if "name" not in params:
        return reply | {"error": {"code": -32602, "message": "Name a tool."}}
    return reply | {"result": use(params["name"], params.get("arguments", {}))}


def disagreements(ways, calls):
    found = []
    for name, arguments in calls:
        statuses = {}
        for label, way in ways.items():
            try:
                statuses[label] = way(name, dict(arguments))
            except Exception:
                statuses[label] = "crashed"
        if len(set(statuses.values())) > 1:
            found.append({"tool": name, **statuses})
    return found
