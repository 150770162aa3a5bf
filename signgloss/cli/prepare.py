"""signgloss prepare. Each of its commands imports its importer only when run."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from signgloss.cli import clip_options
from signgloss.cli.console import console, shown_progress, suggest
from signgloss.cli.options import CameraOption, MediaOption
from signgloss.corpus.info import LOG
from signgloss.corpus.prepare import writer
from signgloss.corpus.prepare.draft import Draft
from signgloss.corpus.prepare.statistics import table_1
from signgloss.errors import OptionError

prepare = typer.Typer(
    help="Make a corpus from a public release, ELAN files or clips of single signs.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Release = Annotated[Path, typer.Argument(help="The unpacked release, or a folder near its top.")]
Out = Annotated[Path, typer.Option(help="The corpus folder to create.")]
Seed = Annotated[int, typer.Option(help="The same seed makes the same corpus.")]


@prepare.command()
def phoenix2014(
    source: Release,
    out: Out,
    si5: Annotated[bool, typer.Option("--si5", help="The signer-independent part.")] = False,
) -> None:
    """Import RWTH-PHOENIX-Weather 2014: multi-signer or SI5."""
    from signgloss.corpus.prepare.phoenix import import_phoenix2014

    _run(partial(import_phoenix2014, source, si5), out)


@prepare.command()
def phoenix2014t(source: Release, out: Out) -> None:
    """Import RWTH-PHOENIX-Weather 2014-T."""
    from signgloss.corpus.prepare.phoenix import import_phoenix2014t

    _run(partial(import_phoenix2014t, source), out)


@prepare.command()
def csl(
    source: Release,
    out: Out,
    test_sentences: Annotated[
        str | None, typer.Option(metavar="3,17,94-97", help="The paper's split: hold these out.")
    ] = None,
    test_signers: Annotated[
        str | None, typer.Option(metavar="41-50", help="Split I with other signers held out.")
    ] = None,
) -> None:
    """Import CSL: split I, or the paper's split."""
    from signgloss.corpus.prepare.csl import import_csl

    _run(partial(import_csl, source, _numbers(test_sentences), _numbers(test_signers)), out)


@prepare.command()
def csl_daily(source: Release, out: Out) -> None:
    """Import CSL-Daily."""
    from signgloss.corpus.prepare.csl_daily import import_csl_daily

    _run(partial(import_csl_daily, source), out)


@prepare.command()
def elan(
    source: Annotated[Path, typer.Argument(help="An .eaf file, or a folder with some below it.")],
    out: Out,
    gloss_tier: Annotated[
        list[str] | None,
        typer.Option(help="One annotation a sign. Repeat it for each hand. Omit it to list tiers."),
    ] = None,
    sentence_tier: Annotated[
        list[str] | None, typer.Option(help="One annotation a sentence. Default: divide at pauses.")
    ] = None,
    media: MediaOption = None,
    camera: CameraOption = None,
    spaces: Annotated[
        Literal["join", "split"] | None,
        typer.Option(help="Is 'THANK YOU' one gloss or two? Default: join, and say so."),
    ] = None,
    pause: Annotated[
        float, typer.Option(min=0, help="Seconds that end a sentence, without --sentence-tier.")
    ] = 2.0,
    signers: Annotated[bool, typer.Option(help="Take the tier's participant as signer.")] = True,
    checked: Annotated[
        list[Path] | None,
        typer.Option(help="A file from recognize, or a folder of them, found right as it is."),
    ] = None,
    add_to: Annotated[
        Path | None,
        typer.Option(metavar="CORPUS", help="Start from this corpus, and add to its train split."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Import ELAN files and their videos."""
    from signgloss.corpus.prepare.elan.importer import ElanOptions, import_elan

    if len(set(sentence_tier or [])) > 1:
        raise OptionError("give one --sentence-tier; only --gloss-tier can be repeated")
    tiers = gloss_tier or [], sentence_tier[0] if sentence_tier else None
    options = ElanOptions(
        *tiers, media, camera, spaces, pause, signers, seed, checked or [], add_to
    )
    training = ["--from", "EARLIER-RUN"] if add_to else []
    _run(partial(import_elan, source, options), out, *training)


@prepare.command()
def clips(
    source: clip_options.ClipsArgument,
    out: Out,
    sentences: clip_options.SentencesOption = None,
    fps: clip_options.FpsOption = None,
    signers: clip_options.SignersOption = True,
    signer_pattern: clip_options.SignerPatternOption = None,
    manifest: clip_options.ManifestOption = None,
    no_signing: clip_options.NoSigningOption = None,
    seed: Seed = 0,
) -> None:
    """Import clips of single signs, from which training splices sentences."""
    from signgloss.corpus.prepare.clips import ClipOptions
    from signgloss.corpus.prepare.clips.importer import import_clips

    options = ClipOptions(sentences, fps, seed, signers, signer_pattern, manifest, no_signing)
    _run(partial(import_clips, source, options), out, "--recipe", "hands")


def _numbers(text: str | None) -> set[int]:
    numbers: set[int] = set()
    for part in (text or "").replace(",", " ").split():
        match = re.fullmatch(r"[Pp]?0*(\d{1,4})(?:-[Pp]?0*(\d{1,4}))?", part)
        if not match or not (span := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise OptionError(f"{part!r} is not a number or a range such as 94-99")
        numbers.update(span)
    return numbers


def _run(importer: Callable[[Draft], None], out: Path, *training: str) -> None:
    with shown_progress():
        draft = writer.prepare(importer, out)
    for line in writer.remarks(draft):
        console.print(line)
    console.print(f"Wrote {out}, with {len(draft.left_out)} left out. {LOG} has every note.")
    print(table_1(draft), flush=True)
    suggest("train", out, *training, "--out", f"{out}-run")
