"""The commands that measure accuracy."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from signgloss.cli.choosing import (
    AlphaOption,
    BeamWidthOption,
    BetaOption,
    CascadeOption,
    DeviceOption,
    MaxPixelsOption,
    MaxSecondsOption,
    ModelOption,
    ProtocolOption,
    UrlOption,
    chosen_limits,
    open_recognizer,
    with_remedy,
)
from signgloss.cli.console import complain, console, print_utf8, shown_progress, suggest
from signgloss.corpus.clock import clock_warning
from signgloss.corpus.info import Protocol
from signgloss.corpus.manifest import read_manifest
from signgloss.errors import ModelError, OptionError, listed
from signgloss.evaluation import batch, importance
from signgloss.evaluation.captions import caption_scores
from signgloss.evaluation.client import Client
from signgloss.evaluation.reading import Side, read_side
from signgloss.evaluation.report import write_report
from signgloss.evaluation.retries import RETRY_FOR
from signgloss.evaluation.scored import Scored, score_side
from signgloss.evaluation.scoring import fold
from signgloss.evaluation.summary import Summary, comparison, latency, summarise
from signgloss.evaluation.wording import as_text
from signgloss.files import is_dir
from signgloss.model.folder import DEFAULT_MODEL, ModelFolder
from signgloss.options import Options

JsonOption = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]
ReportOption = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Also write a page about the errors.")
]

_NO_FP32 = "the built-in models, and any exported with --compact, have only an int8 frame encoder"


def evaluate(
    manifest: Annotated[Path, typer.Argument(help="A CSV file with video and glosses columns.")],
    model: ModelOption = None,
    url: UrlOption = None,
    device: DeviceOption = "auto",
    exact: Annotated[
        bool,
        typer.Option("--exact", help="The paper's system: fp32, every frame, no language model."),
    ] = False,
    top_k: Annotated[int, typer.Option(help="Candidates to keep, for the top-K WER.")] = 5,
    beam_width: BeamWidthOption = 10,
    alpha: AlphaOption = None,
    beta: BetaOption = None,
    cascade: CascadeOption = True,
    protocol: ProtocolOption = None,
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=64, help="Clips at once. Default: one a core, up to 8.")
    ] = None,
    retry_for: Annotated[
        float, typer.Option(min=0, help="Seconds that a request may wait for a busy service.")
    ] = RETRY_FOR,
    results: Annotated[
        Path | None,
        typer.Option(metavar="FILE.jsonl", help="Save results here as they come, and resume."),
    ] = None,
    max_seconds: MaxSecondsOption = None,
    max_pixels: MaxPixelsOption = None,
    as_json: JsonOption = False,
    report: ReportOption = None,
) -> None:
    """Measure the word error rate on a manifest. A clip that fails counts as deleted."""
    if exact:
        if alpha or beta:
            raise OptionError("--exact means no language model, so it takes no --alpha or --beta")
        alpha = beta = 0.0
    options = Options.checked(
        top_k=top_k, beam_width=beam_width, alpha=alpha, beta=beta, cascade=cascade and not exact
    )
    _check_report(report, [manifest, results])
    _check_writable(results)
    sentences = read_manifest(manifest)
    protocol = protocol or Side.of(manifest, sentences).protocol()
    if warning := clock_warning(manifest, sentences):
        console.print(warning)
    if exact and url is None and not ModelFolder(model or DEFAULT_MODEL).has("fp32"):
        raise ModelError(f"--exact needs fp32, which {model or DEFAULT_MODEL} lacks; {_NO_FP32}")
    limits = chosen_limits(url, seconds=max_seconds, pixels=max_pixels)
    recognizer = open_recognizer(model, url, device, limits, "fp32" if exact else None, retry_for)
    with shown_progress(), ExitStack() as stack:
        if isinstance(recognizer, Client):
            stack.enter_context(recognizer)
            if exact and (served := recognizer.served()).precision != "fp32":
                raise ModelError(
                    f"--exact needs fp32, and {served.name} is served in {served.precision}. "
                    f"Start the service with --precision fp32; {_NO_FP32}"
                )
        evaluation = batch.evaluate(
            recognizer,
            sentences,
            protocol=protocol,
            options=options,
            concurrency=concurrency,
            results=results,
        )
    for failure in evaluation.failures:
        complain(with_remedy(failure, url))
    summary = evaluation.system.model_dump() | summarise(evaluation.sentences, protocol)
    summary |= {"resumed": evaluation.resumed, "latency": latency(evaluation.latencies)}
    _show(summary, evaluation.sentences, as_json, report, title=str(manifest))
    if results:
        suggest("score", manifest, results, "--protocol", protocol)
    raise typer.Exit(bool(evaluation.failures))


def score(
    reference: Annotated[Path, typer.Argument(help="STM, CTM, a manifest, or signgloss results.")],
    hypothesis: Annotated[Path, typer.Argument(help="Any of the same.")],
    protocol: ProtocolOption = None,
    compare: Annotated[
        Path | None, typer.Option(help="A second hypothesis, to test the difference from.")
    ] = None,
    keywords: Annotated[
        Path | None, typer.Option(help="A file of glosses, for the keyword error rate.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(help="A file of GLOSS WEIGHT lines, for the weighted WER.")
    ] = None,
    captions: Annotated[
        bool, typer.Option("--captions", help="Add BLEU, ROUGE-L, CIDEr and METEOR.")
    ] = False,
    as_json: JsonOption = False,
    report: ReportOption = None,
) -> None:
    """Score recognised glosses against a reference, as the official scripts do."""
    _check_report(report, [reference, hypothesis, compare, keywords, weights])
    said, heard = read_side(reference), read_side(hypothesis)
    protocol = protocol or said.protocol()
    sentences = _scored(said, heard, protocol)
    summary = (heard.system.model_dump() if heard.system else {}) | summarise(sentences, protocol)
    if compare:
        others = _scored(said, read_side(compare), protocol)
        name = typer.format_filename(compare)
        summary["comparison"] = {"hypothesis": name, **comparison(sentences, others)}
    summary |= _by_importance(sentences, keywords, weights)
    if captions:
        summary["captions"] = caption_scores([sentence.alignment for sentence in sentences])
        if summary["captions"]["METEOR"] is None:
            _warn("METEOR was left out: it needs Java, and there is no java on the PATH")
    _show(summary, sentences, as_json, report, title=f"{hypothesis} against {reference}")


def _scored(reference: Side, hypothesis: Side, protocol: Protocol) -> list[Scored]:
    sentences = score_side(reference, hypothesis, protocol)
    for warning in hypothesis.warnings:
        _warn(warning)
    for what, names in {
        "are missing and scored as empty": [each.name for each in sentences if each.missing],
        "failed and count as deleted": [each.name for each in sentences if each.failed],
    }.items():
        if names:
            _warn(f"{hypothesis.path}: {len(names)} of {len(sentences)} {what}: {listed(names)}")
    return sentences


def _by_importance(
    sentences: Sequence[Scored], keywords: Path | None, weights: Path | None
) -> Summary:
    alignments = [sentence.alignment for sentence in sentences]
    pairs = [pair for alignment in alignments for pair in alignment]

    def warn_of_strangers(path: Path, glosses: Iterable[str]) -> None:
        seen = {fold(word) for pair in pairs for word in pair if word}
        if strangers := [gloss for gloss in glosses if fold(gloss) not in seen]:
            _warn(f"{path} lists glosses that neither side holds: {listed(strangers)}")

    figures: Summary = {}
    if keywords:
        warn_of_strangers(keywords, wanted := importance.read_keywords(keywords))
        figures["keywords"] = importance.keyword_errors(pairs, wanted)
    if weights:
        warn_of_strangers(weights, weighed := importance.read_weights(weights))
        figures["weighted_wer"] = round(importance.weighted_wer(alignments, weighed), 2)
    return figures


def _check_report(report: Path | None, others: Iterable[Path | None]) -> None:
    if report is None:
        return
    # A report replaces its file, so a slip must not be able to name a manifest.
    if report.suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"--report takes a name that ends in .html, not {report}")
    if any(other and other.resolve() == report.resolve() for other in others):
        raise OptionError(f"--report would replace {report}, which this command also uses")
    _check_writable(report)


def _check_writable(path: Path | None) -> None:
    if path is None:
        return
    if is_dir(path):
        raise OptionError(f"{path} is a folder; name a file")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise OptionError(f"{path} cannot be written: {error.strerror}") from None


def _show(
    summary: Summary, sentences: Sequence[Scored], as_json: bool, report: Path | None, title: str
) -> None:
    if as_json:
        print_utf8(json.dumps(summary, ensure_ascii=False) + "\n")
    else:
        print(as_text(summary))
    if report:
        write_report(report, title, summary, sentences)
        console.print(f"Wrote {report}")


def _warn(message: str) -> None:
    console.print(f"warning: {message}")
