"""Plays the model offline, by a few keywords. It shows the agent's guards at work, and says nothing of a real model."""

import json
import re

from course.context import data_in, said_in, since_the_user
from course.models import Request, Step, call


def plan(request: Request) -> Step:
    turn = since_the_user(request.messages)
    text, seen = said_in(turn), data_in(turn)
    if seen and "error" in seen[-1]:
        return f"I am sorry, I cannot do that. {seen[-1]['error']}"
    if not (named := re.search(r"order #?(\d+)", text, re.IGNORECASE)):
        if not seen:
            return call("search_policy", question=text)
        return seen[0]["result"][0]["text"] if seen[0]["result"] else "I have nothing on that. Which order is it about?"
    order_id = int(named[1])
    if not seen:
        return [call("get_order", order_id=order_id), call("track", order_id=order_id)]
    order, parcel = seen[0]["result"], seen[1]["result"]
    if text.lower().startswith(("refund", "please refund")):
        return call("refund", order_id=order_id, cents=order["paid"])
    said = f"Order {order_id} ({order['item']}) is {order['status']}. The courier says: {json.dumps(parcel)}."
    return f"{said} We have refunded {order['refunded']} of {order['paid']} cents, and write to {order['customer']}."
