"""signgloss teach"""

from pathlib import Path
from typing import Annotated

import typer

from signgloss.cli import clip_options
from signgloss.cli.console import console, shown_progress, suggest_serving, train_extra
from signgloss.cli.options import DescriptionOption
from signgloss.corpus.prepare.writer import remarks


def teach(
    clips: clip_options.ClipsArgument,
    out: Annotated[Path, typer.Option(help="The model folder to create, or to teach again.")],
    manifest: clip_options.ManifestOption = None,
    no_signing: clip_options.NoSigningOption = None,
    signers: clip_options.SignersOption = True,
    signer_pattern: clip_options.SignerPatternOption = None,
    sentences: clip_options.SentencesOption = None,
    fps: clip_options.FpsOption = None,
    description: DescriptionOption = "",
    seed: Annotated[int, typer.Option(min=0, help="The same seed makes the same model.")] = 0,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the hands recipe."),
    ] = None,
) -> None:
    """Make a model from clips of single signs, filmed with any camera. Needs [train]."""
    from signgloss.corpus.prepare.clips import ClipOptions, find_footage

    options = ClipOptions(sentences, fps, seed, signers, signer_pattern, manifest, no_signing)
    with shown_progress(logged=True):
        found = find_footage(clips, options)
        for line in remarks(found):
            console.print(line)
        with train_extra():
            from signgloss.training.recipe import load_recipe
            from signgloss.training.teach import teach
        lesson = teach(
            found, out, load_recipe("hands", [f"seed={seed}", *(settings or [])]), description
        )
    print(f"Wrote {out}.", *lesson.report(), sep="\n", flush=True)
    if lesson.carries_over:
        suggest_serving(out)
