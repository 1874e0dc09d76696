"""`course ask`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from course.cli.desk import Columns, Continue, File, OwnWords, Text, serve, serve_follow_up, typed
from course.cli.files import Reading, RowError
from course.cli.terminal import Json, complain
from course.cli.views import show_result
from course.integrations.inbox import Message
from course.run import Run
from course.safety.state import DEFAULT_USER
from course.settings import CourseError
from course.trace import Listener

app = typer.Typer()


@app.command()
def ask(
    text: Text = None,
    docs: Annotated[Path | None, typer.Option(metavar="DIR", help="Answer from this folder of Markdown.")] = None,
    rerank: Annotated[bool, typer.Option("--rerank", help="Score passages with a model (the rerank extra).")] = False,
    meaning: Annotated[bool, typer.Option("--meaning", help="Search by meaning too (the meaning extra).")] = False,
    embedder: Annotated[str, typer.Option(metavar="M", help="The same, with this model: a name or a folder.")] = "",
    user: Annotated[str | None, typer.Option(metavar="U", help="Who is asking. Without it, a row may say.")] = None,
    role: Annotated[str | None, typer.Option(metavar="R", help="Your role: employee (default) or sre.")] = None,
    file: File = None,
    columns: Columns = None,
    earlier: Continue = "",
    own_words: OwnWords = False,
    as_json: Json = False,
) -> None:
    """Answer an employee's question from the documents, or refuse."""
    from course.desks import helpdesk
    from course.retrieval.index import index_of

    ask = partial(helpdesk.ask, meaning=embedder or meaning)
    index = None if docs is None else index_of(docs)
    for problem in index.problems if index else ():
        complain(problem)

    user, acting_as = user and typed(user), "employee" if role is None else role

    def desk(message: Message, watch: Listener | None) -> Run:
        who = _user_of(message) if user is None else user
        return ask(message.text, index, rerank=rerank, user=who, role=acting_as, own_words=own_words, watch=watch)

    show = partial(show_result, own_words=own_words)
    if earlier:
        given = {"docs": index, "rerank": rerank, "user": user, "role": role, "own_words": own_words}
        given["meaning"] = embedder or meaning
        serve_follow_up("helpdesk", earlier, text, file, as_json, show, **given)
    else:
        screen = () if docs else ("security", "employee")
        serve(desk, text, file, as_json, show, Reading(columns, screen, {"user": user, "role": acting_as}))


def _user_of(row: Message) -> str:
    from course.desks.platform import Caller

    try:
        return Caller(row.user or DEFAULT_USER).user
    except CourseError as error:
        raise RowError(f"{error} Mend the row, or give --user.") from error
