"""What plays the model offline: a classifier names the ticket's topics, and it selects the article for each."""

from course.desks.triage.topics import routine_topics
from course.models import Request, Step, call
from course.replies import select
from course.run import results_in, said_in, since_the_user


def plan(request: Request) -> Step:
    found, turn = results_in(request.messages), since_the_user(request.messages)
    topics = routine_topics(said_in(turn)) or routine_topics(said_in(request.messages))
    articles = {article["id"] for hits in found["search_articles"] for article in hits}
    incidents = {status["service"]: status["incident"] for status in found["service_status"] if "incident" in status}
    missing = [topic for topic in topics if topic.article not in articles]
    if missing and articles and request.tools and not any(message["role"] == "tool" for message in turn):
        return [call("search_articles", query=topic.title) for topic in missing]
    if not topics or any(topic.service not in incidents for topic in missing):
        return select("escalate", reason="not_understood")
    return select("answer", [incidents[topic.service] if topic in missing else topic.article for topic in topics])
