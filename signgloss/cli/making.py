"""The commands that make a model. They need the [train] extra, and import it only when run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from signgloss.cli.console import console, shown_progress, suggest
from signgloss.errors import TrainingError


@contextmanager
def _train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise TrainingError(f"{error}; install signgloss with the [train] extra") from None


def draw(
    out: Annotated[Path, typer.Option(help="The corpus folder to create.")],
    sentences: Annotated[int, typer.Option(min=1, help="How many to train on.")] = 240,
    seed: Annotated[int, typer.Option(help="The same seed draws the same corpus.")] = 0,
) -> None:
    """Draw a corpus of cartoon signers and made-up signs, to try training. Needs [train]."""
    with _train_extra():
        from signgloss.corpus.drawn.corpus import draw_corpus

    with shown_progress():
        draw_corpus(out, sentences, seed)
    suggest("train", out, "--out", f"{out}-run")


def train(
    corpus: Annotated[Path, typer.Argument(help="A folder with train.csv and dev.csv.")],
    out: Annotated[Path, typer.Option(help="The run folder to create.")],
    recipe: Annotated[
        str | None,
        typer.Option(help="quick (the default), paper, resnet18, or a TOML file."),
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting.")
    ] = None,
    max_steps: Annotated[
        int | None, typer.Option(min=1, help="Cap every stage, for a smoke run.")
    ] = None,
    start_from: Annotated[
        Path | None,
        typer.Option("--from", help="Start from this run's weights and, by default, its recipe."),
    ] = None,
) -> None:
    """Train a model on a corpus. The same command resumes a run that was stopped."""
    with _train_extra():
        from signgloss.training.recipe import DEFAULT, load_recipe
        from signgloss.training.runner.run import Run
        from signgloss.training.train import train

    usual = Run(start_from).read_info().plan.recipe if start_from else DEFAULT
    checked = load_recipe(recipe or usual, settings or [])
    # Under torchrun, the first process speaks for all.
    leads = os.environ.get("RANK", "0") == "0"
    try:
        with shown_progress(logged=True) if leads else nullcontext():
            train(corpus, out, checked, max_steps=max_steps, start_from=start_from)
    except KeyboardInterrupt:
        if leads:
            console.print("Stopped. The same command resumes after the last finished epoch.")
        raise
    if leads:
        suggest("export", out, "--out", f"{out}-model")


def export(
    run: Annotated[Path, typer.Argument(help="A folder that train wrote.")],
    out: Annotated[Path, typer.Option(help="The model folder to create.")],
    corpus: Annotated[Path | None, typer.Option(help="The corpus, if it has moved.")] = None,
    description: Annotated[str, typer.Option(help="What the model knows, and its credits.")] = "",
    compact: Annotated[
        bool, typer.Option("--compact", help="Keep only the frame encoder that the CPU uses.")
    ] = False,
    language_model: Annotated[
        Path | None, typer.Option(help="An ARPA file. Default: a trigram of the training labels.")
    ] = None,
) -> None:
    """Export a run's best weights as an ONNX model, checked and scored on dev."""
    with _train_extra():
        from signgloss.training.export import export

    with shown_progress(logged=True):
        card = export(
            run,
            out,
            corpus=corpus,
            description=description,
            compact=compact,
            language_model=language_model,
        )
    console.print(f"Wrote {out}; a CPU will use its {card.cpu_precision} frame encoder.")
    # A bare built-in name would serve the built-in model.
    suggest("serve", out if out.parent != Path() else f"./{out}")
