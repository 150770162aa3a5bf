"""How `evaluate` and `score` give their figures: as text or JSON, and as a report."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from signgloss.cli.console import console, print_utf8
from signgloss.errors import OptionError
from signgloss.evaluation.report import write_report
from signgloss.evaluation.scored import Scored
from signgloss.evaluation.summary import Summary, summary_text
from signgloss.files import is_dir

JsonOption = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]
ReportOption = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Also write a page about the errors.")
]
FramesOption = Annotated[
    bool, typer.Option("--frames", help="Show a few frames of each worst sentence in the report.")
]


def check_report(report: Path | None, others: Iterable[Path | None], frames: bool) -> None:
    if report is None:
        if frames:
            raise OptionError("--frames adds to the report, so it needs --report FILE.html")
        return
    # A report replaces its file, so a slip must not be able to name a manifest.
    if report.suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"--report takes a name that ends in .html, not {report}")
    if any(other and other.resolve() == report.resolve() for other in others):
        raise OptionError(f"--report would replace {report}, which this command also uses")
    check_writable(report)


def check_writable(path: Path | None) -> None:
    if path is None:
        return
    if is_dir(path):
        raise OptionError(f"{path} is a folder; name a file")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise OptionError(f"{path} cannot be written: {error.strerror}") from None


def show_summary(
    summary: Summary,
    sentences: Sequence[Scored],
    as_json: bool,
    report: Path | None,
    title: str,
    frames: bool,
) -> None:
    if as_json:
        print_utf8(json.dumps(summary, ensure_ascii=False) + "\n")
    else:
        print(summary_text(summary))
    if report:
        write_report(report, title, summary, sentences, frames=frames)
        console.print(f"Wrote {report}")
