"""`course triage`."""

from functools import partial
from typing import Annotated

import typer

from course.cli.desk import Continue, File, OwnWords, Text, serve, serve_follow_up, typed
from course.cli.terminal import Json
from course.cli.views import show_result
from course.integrations.inbox import Message
from course.run import Run
from course.trace import Listener

app = typer.Typer()


@app.command()
def triage(
    text: Text = None,
    customer: Annotated[str, typer.Option(metavar="ID", help="Whose ticket it is, unless its row says.")] = "",
    file: File = None,
    fault: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Break a tool, as in status_down.")] = None,
    earlier: Continue = "",
    own_words: OwnWords = False,
    as_json: Json = False,
) -> None:
    """Answer a customer's ticket, or hand it to a person."""
    from course.desks.triage import triage

    def desk(message: Message, watch: Listener | None) -> Run:
        whose = message.customer or typed(customer) or None
        return triage(message.text, whose, faults=fault or (), own_words=own_words, watch=watch)

    show = partial(show_result, own_words=own_words)
    if earlier:
        given = {"customer": typed(customer) or None, "faults": fault, "own_words": own_words}
        serve_follow_up("triage", earlier, text, file, as_json, show, **given)
    else:
        serve(desk, text, file, as_json, show)
