"""`course investigate` and `course spans`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from course.cli.desk import OwnWords, serve_one, typed
from course.cli.terminal import Json, complain, emit, inert, one_line, say
from course.cli.trace import find_run
from course.cli.views import block, count, footer, own_words_of, verdict
from course.run import Run
from course.safety.redaction import redact
from course.settings import CourseError, default_trace

app = typer.Typer()


@app.command()
def investigate(
    source: Annotated[
        str, typer.Argument(metavar="NAME_OR_DIR", help="checkout-1 to checkout-7, your exports, or a Prometheus URL.")
    ],
    service: Annotated[str, typer.Option(metavar="NAME", help="Look at this service only.")] = "",
    start: Annotated[str, typer.Option(metavar="TIME", help="As in 2026-03-02T10:30:00Z.")] = "",
    end: Annotated[str, typer.Option(metavar="TIME", help="The same. The default is what the files cover.")] = "",
    prometheus: Annotated[str, typer.Option(metavar="URL", help="Read metrics from a running Prometheus too.")] = "",
    queries: Annotated[Path | None, typer.Option(metavar="F", help="Your own PromQL, in TOML.")] = None,
    resume: Annotated[str, typer.Option(metavar="RUN", help="Go on with a killed run: its id, or 'last'.")] = "",
    fault: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Break a tool, as in traces_timeout.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the report as Markdown.")] = False,
    own_words: OwnWords = False,
    as_json: Json = False,
) -> None:
    """Explain why a service became slow, and say what is not known."""
    from course.desks import investigator
    from course.trace import Listener

    if markdown and as_json:
        raise CourseError("Give --markdown or --json, but not both.")

    def work(watch: Listener | None) -> Run:
        run = investigator.investigate(
            source,
            service=typed(service),
            start=start,
            end=end,
            prometheus=prometheus,
            queries=queries or investigator.QUERIES,
            resume=find_run(default_trace(), resume) if resume else None,
            faults=fault or (),
            own_words=own_words,
            watch=watch,
        )
        for problem in run.facts["unreadable"] if as_json or markdown else ():
            complain(problem)
        return run

    if markdown:
        print(inert(investigator.as_markdown(run := work(None))), end="")
        if own_words:  # Standard output holds the report alone.
            complain(f"Own words: {own_words_of(run)}")
    else:
        serve_one(work, as_json, partial(_show, own_words=own_words))


def _show(run: Run, own_words: bool) -> None:
    from course.desks.investigator.report import sections

    scope = run.facts["scope"]
    pieces = [
        (f"{run.text} {scope['start']} to {scope['end']}\nDecision: ", "bold"),
        *verdict(run.decision, run.reasons),
    ]
    for title, lines in sections(run.result()).items():
        pieces += block(title, "\n".join(f"- {line}" for line in lines))
    if own_words:
        pieces += [("\nOwn words: ", "bold"), own_words_of(run)]
    say(*pieces, *block("Hand-off note", run.note) if run.note else (), "\n", (footer(run), "dim"))


@app.command()
def spans(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Traces from OTLP, Tempo, Jaeger or Zipkin, as JSON.")],
    as_json: Json = False,
) -> None:
    """Self time by operation, largest first."""
    from course.telemetry import by_operation, read_folder

    found = read_folder(file)
    if not found.spans:
        raise CourseError(" ".join([f"{file} holds no spans.", *found.problems[:1]]))
    if not as_json:
        say((f"{'Self ms':>14}  {'Count':>7}  Service and operation", "bold"))
    for row in redact(by_operation(found.spans)):
        if as_json:
            emit(row)
        else:
            say(
                f"{row['self_ms']:>14,.3f}  {row['count']:>7,}  ",
                (one_line(row["service"]), "cyan"),
                " ",
                one_line(row["operation"]),
            )
    if not as_json:
        traces = count(len({span.trace for span in found.spans}), "trace")
        say(
            (
                f"{count(len(found.spans), 'span')} in {traces}. Parallel calls add up to more than a request took.",
                "dim",
            )
        )
    for problem in found.problems:
        complain(redact(problem))
    if found.problems and file.is_file():  # The totals lack something, and a script must be able to tell.
        raise typer.Exit(2)
