"""signgloss evaluate"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from signgloss.cli.console import complain, console, shown_progress, suggest
from signgloss.cli.options import (
    DeviceOption,
    MaxPixelsOption,
    MaxSecondsOption,
    ModelOption,
    ProtocolOption,
    UrlOption,
    chosen_limits,
    open_recognizer,
    recognition_options,
    with_remedy,
)
from signgloss.cli.summary import (
    FramesOption,
    JsonOption,
    ReportOption,
    check_report,
    check_writable,
    show_summary,
)
from signgloss.client.http import Client
from signgloss.client.retries import RETRY_FOR
from signgloss.corpus.clock import clock_warning
from signgloss.corpus.manifest import read_manifest
from signgloss.errors import ModelError, OptionError
from signgloss.evaluation import batch
from signgloss.evaluation.sides import Side
from signgloss.evaluation.summary import latency, summarise
from signgloss.model.folder import DEFAULT_MODEL, ModelFolder
from signgloss.options import Excerpt, Options
from signgloss.video import InputSpec

_NO_FP32 = "the built-in models, and any exported with --compact, have only an int8 frame encoder"


# Each row of the manifest has its own excerpt.
@recognition_options(without=Excerpt.model_fields)
def evaluate(
    manifest: Annotated[Path, typer.Argument(help="A CSV file with video and glosses columns.")],
    *,
    model: ModelOption = None,
    url: UrlOption = None,
    device: DeviceOption = "auto",
    exact: Annotated[
        bool,
        typer.Option("--exact", help="The paper's system: fp32, every frame, no language model."),
    ] = False,
    options: Options,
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
    frames: FramesOption = False,
) -> None:
    """Measure the word error rate on a manifest. A clip that fails counts as deleted."""
    if exact:
        if options.alpha or options.beta:
            raise OptionError("--exact means no language model, so it takes no --alpha or --beta")
        options = options.model_copy(update={"alpha": 0.0, "beta": 0.0, "cascade": False})
    check_report(report, [manifest, results], frames)
    check_writable(results)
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
        if exact:
            info = recognizer.served() if isinstance(recognizer, Client) else recognizer.info
            if info.precision != "fp32":
                raise ModelError(
                    f"--exact needs fp32, and {info.name} is served in {info.precision}. "
                    f"Start the service with --precision fp32; {_NO_FP32}"
                )
            framed = isinstance(info.input, InputSpec) and info.input.framing is not None
            options = options.model_copy(update={"find_signer": framed})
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
    show_summary(summary, evaluation.sentences, as_json, report, str(manifest), frames)
    if results:
        suggest("score", manifest, results, "--protocol", protocol)
    raise typer.Exit(bool(evaluation.failures))
