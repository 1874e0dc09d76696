"""`course ask`."""

from pathlib import Path
from typing import Annotated

import typer

from course.cli.desk import File, Text, serve, typed
from course.cli.terminal import Json, complain
from course.inbox import Message
from course.run import Run
from course.trace import Listener

app = typer.Typer()


@app.command()
def ask(
    text: Text = None,
    docs: Annotated[Path | None, typer.Option(metavar="DIR", help="Answer from this folder of Markdown.")] = None,
    rerank: Annotated[bool, typer.Option("--rerank", help="Judge passages with a model (the rerank extra).")] = False,
    user: Annotated[str, typer.Option(metavar="U", help="Who is asking, unless their row says.")] = "learner",
    role: Annotated[str, typer.Option(metavar="R", help="employee or sre, unless their row says.")] = "employee",
    file: File = None,
    as_json: Json = False,
) -> None:
    """Answer an employee's question from the documents, or refuse."""
    from course.desks.helpdesk import ask
    from course.retrieval import index_of

    index = None if docs is None else index_of(docs)
    for problem in index.problems if index else ():
        complain(problem)

    def desk(message: Message, watch: Listener | None) -> Run:
        who = message.user or typed(user)
        return ask(message.text, index, rerank=rerank, user=who, role=message.role or role, watch=watch)

    serve(desk, text, file, as_json)
