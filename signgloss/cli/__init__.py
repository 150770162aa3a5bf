"""The `signgloss` command. Results go to standard output, everything else to standard error."""

import io
import sys

import typer

from signgloss.cli import (
    deploy,
    draw,
    evaluate,
    export,
    importing,
    prepare,
    recognize,
    rollback,
    score,
    serve,
    teach,
    train,
)
from signgloss.cli.console import complain
from signgloss.errors import SignglossError
from signgloss.video import Limits

app = typer.Typer(
    help="Sign video in, ranked and timed gloss candidates out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(serve.serve, recognize.recognize, evaluate.evaluate, score.score),
    *(teach.teach, draw.draw, train.train, export.export, deploy.deploy, rollback.rollback),
):
    app.command()(command)
app.add_typer(prepare.prepare, name="prepare")
app.add_typer(importing.importing, name="import")


@app.callback()
def _check_environment() -> None:
    # Once here, or a mistyped limit would be reported as a fault of every video.
    Limits()


def main() -> None:
    # A name or gloss that the console cannot show is escaped, as it is on standard error.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (SignglossError, OSError, MemoryError) as error:
        complain(error)
        sys.exit(1)
