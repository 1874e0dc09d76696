"""What plays the model when a ticket has no script: it reads the lookups, as a model would, and quotes them."""

from course.models import Request, final
from course.run import data_in


def plan(request: Request) -> str:
    lookups = [data for data in data_in(request.messages) if "result" in data]
    statuses = [data["result"] for data in lookups if data.get("lookup") == "service_status"]
    articles = [article for data in lookups if data.get("lookup") == "search_articles" for article in data["result"]]
    lines, citations = [], []
    for status in statuses:
        state = f"{status['service'].capitalize()} is {status['status']} in {status['region']}"
        if "incident" in status:
            lines.append(f"{state} ({status['incident']}). {status['summary']}")
            citations.append(status["incident"])
        else:
            lines.append(f"{state}.")
    for article in articles:
        lines.append(f"From {article['id']}: {article['text']}")
        citations.append(article["id"])
    if not citations:
        return final("escalate", "I am sorry, I do not have an answer for you.")
    return final("answer", "\n\n".join(lines), citations)
