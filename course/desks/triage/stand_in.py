"""What plays the model offline: a classifier names the ticket's topics, and it selects the article for each."""

from course.context import results_in, said_in, since_the_user
from course.desks.triage.topics import routine_topics
from course.models import Request, Step, call
from course.replies import select
from course.retrieval.terms import everyday, terms
from course.safety.classifier import ID


def plan(request: Request) -> Step:
    found, turn = results_in(request.messages), since_the_user(request.messages)
    drafts = [message["content"] for message in request.messages if message["role"] == "assistant"]
    already_advised = any('"decision": "answer"' in (draft or "") for draft in drafts)
    topics = routine_topics(said_in(turn))
    if not topics and not already_advised:  # The newest message may only give the customer's id.
        topics = routine_topics(said_in(request.messages))
    if not topics:
        vague = not drafts and set(terms(ID.sub(" ", said_in(request.messages)))) <= everyday()
        return select("ask", reason="too_vague") if vague else select("escalate", reason="not_understood")

    articles = {article["id"] for hits in found["search_articles"] for article in hits}
    missing = [topic for topic in topics if topic.article not in articles]
    if missing and articles and request.tools and not any(message["role"] == "tool" for message in turn):
        return [call("search_articles", query=topic.title) for topic in missing]
    # With the search down, an open incident is still an answer.
    incidents = {status["service"]: status["incident"] for status in found["service_status"] if "incident" in status}
    if any(topic.service not in incidents for topic in missing):
        return select("escalate", reason="not_understood")
    return select("answer", [incidents[topic.service] if topic in missing else topic.article for topic in topics])
