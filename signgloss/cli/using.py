"""The commands that use a model, here or through a service."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from signgloss.cli.console import complain, console, progress_bars
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation import batch
from signgloss.evaluation.client import Client
from signgloss.model.errors import OptionError, VideoError
from signgloss.model.folder import DEFAULT_MODEL
from signgloss.model.options import Keywords, Options
from signgloss.model.recognizer import Recognizer
from signgloss.model.result import Result
from signgloss.model.runtime import Device

ModelOption = Annotated[
    str | None, typer.Option(help="A model folder or built-in name; with --url, a served model.")
]
UrlOption = Annotated[str | None, typer.Option(help="Use the service at this address.")]
DeviceOption = Annotated[Device, typer.Option(help="Where to run, without --url.")]


def recognize(
    videos: Annotated[list[Path], typer.Argument(help="Video files, or folders of frames.")],
    model: ModelOption = None,
    url: UrlOption = None,
    device: DeviceOption = "auto",
    top_k: Annotated[int, typer.Option(help="Most candidates to show.")] = 5,
    beam_width: Annotated[int, typer.Option(help="Raised to --top-k when that is larger.")] = 10,
    crop: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="The signer's box.")] = None,
    fps: Annotated[
        float | None, typer.Option(help="Rate of a folder of frames. Default: the model's.")
    ] = None,
    form: Annotated[
        Literal["text", "json"], typer.Option("--format", help="json is one line a video.")
    ] = "text",
) -> None:
    """Recognise the signing in videos."""
    options = Keywords(top_k=top_k, beam_width=beam_width, crop=crop, fps=fps)
    Options.checked(**options)
    recognizer = _open(model, url, device)
    failed = False
    for video in videos:
        try:
            result = recognizer.recognize(video, **options)
        except (VideoError, OptionError) as error:
            complain(f"{video}: {error}")
            failed = True
            continue
        name = typer.format_filename(video)
        if form == "text":
            print(_as_text(name, result))
            continue
        print(json.dumps({"video": name, **result.model_dump()}, ensure_ascii=False))
        if not result.text:
            console.print(f"{name}: no signing found")
    raise typer.Exit(failed)


def evaluate(
    manifest: Annotated[Path, typer.Argument(help="A CSV file with video and glosses columns.")],
    model: ModelOption = None,
    url: UrlOption = None,
    device: DeviceOption = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
) -> None:
    """Measure the word error rate on a manifest. A clip that fails counts as deleted."""
    sentences = read_manifest(manifest)
    with progress_bars() as progress:
        evaluation = batch.evaluate(_open(model, url, device), sentences, progress)
    for failure in evaluation.failures:
        complain(failure)
    used, failed = evaluation.model, len(evaluation.failures)
    if as_json:
        about = {"model": used and dict(used), "sentences": len(sentences), "failed": failed}
        print(json.dumps(about | evaluation.counts.summary(), ensure_ascii=False))
    else:
        by = f", model {used.name} {used.version}" if used else ""
        print(f"{evaluation.counts}\n{len(sentences)} sentences, {failed} failed{by}")
    raise typer.Exit(bool(failed))


def _open(model: str | None, url: str | None, device: Device) -> Recognizer | Client:
    if url is None:
        return Recognizer(model or DEFAULT_MODEL, device=device)
    if device != "auto":
        raise OptionError("--device has no effect with --url; give it to signgloss serve")
    return Client(url, model)


def _as_text(name: str, result: Result) -> str:
    doubt = " (uncertain)" if result.uncertain else ""
    best, *others = result.candidates
    lines = [f"{name}: {best.text or 'no signing found'}{doubt}"]
    lines += [
        f"  {g.start:6.2f} {g.end:6.2f} s  {g.confidence:4.0%}  {g.gloss}" for g in best.glosses
    ]
    if others:
        lines.append("  candidates:")
        lines += [f"  {c.confidence:6.1%}  {c.text or '(no signing)'}" for c in result.candidates]
    return "\n".join(lines)
