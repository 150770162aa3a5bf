"""signgloss draw"""

from pathlib import Path
from typing import Annotated

import typer

from signgloss.cli.console import shown_progress, suggest, train_extra


def draw(
    out: Annotated[Path, typer.Option(help="The corpus folder to create.")],
    sentences: Annotated[int, typer.Option(min=1, help="How many to train on.")] = 240,
    seed: Annotated[int, typer.Option(help="The same seed draws the same corpus.")] = 0,
) -> None:
    """Draw a corpus of cartoon signers and made-up signs, to try training. Needs [train]."""
    with train_extra():
        from signgloss.corpus.drawn.corpus import draw_corpus

    with shown_progress():
        draw_corpus(out, sentences, seed)
    suggest("train", out, "--out", f"{out}-run")
