"""`course triage`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from course.cli.desk import Columns, Continue, File, OwnWords, Text, serve, serve_follow_up, typed
from course.cli.files import Reading
from course.cli.terminal import Json, complain
from course.cli.views import show_result
from course.integrations.inbox import Message
from course.run import Run
from course.trace import Listener

app = typer.Typer()


@app.command()
def triage(
    text: Text = None,
    customer: Annotated[str, typer.Option(metavar="ID", help="Whose ticket it is, unless its row says.")] = "",
    docs: Annotated[Path | None, typer.Option(metavar="DIR", help="Your own help centre, in Markdown.")] = None,
    file: File = None,
    columns: Columns = None,
    fault: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Break a tool, as in status_down.")] = None,
    earlier: Continue = "",
    own_words: OwnWords = False,
    as_json: Json = False,
) -> None:
    """Answer a customer's ticket, or hand it to a person."""
    from course.desks.triage import triage
    from course.retrieval.index import index_of

    index = None if docs is None else index_of(docs)
    for problem in index.problems if index else ():
        complain(problem)

    def desk(message: Message, watch: Listener | None) -> Run:
        whose = message.customer or typed(customer) or None
        return triage(message.text, whose, docs=index, faults=fault or (), own_words=own_words, watch=watch)

    show = partial(show_result, own_words=own_words)
    if earlier:
        given = {"customer": typed(customer) or None, "docs": index, "faults": fault, "own_words": own_words}
        serve_follow_up("triage", earlier, text, file, as_json, show, **given)
    else:
        serve(desk, text, file, as_json, show, Reading(columns))
