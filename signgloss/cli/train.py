"""signgloss train"""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from signgloss.cli.console import console, has_learned, shown_progress, suggest, train_extra
from signgloss.model.engine.runtime import Device


def train(
    corpus: Annotated[Path, typer.Argument(help="A folder with train.csv and dev.csv.")],
    out: Annotated[Path, typer.Option(help="The run folder to create.")],
    recipe: Annotated[
        str | None,
        typer.Option(help="quick (the default), hands, paper, resnet18, or a TOML file."),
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
    device: Annotated[
        Device, typer.Option(help="auto takes a GPU if there is one; paper and resnet18 need it.")
    ] = "auto",
    cache: Annotated[
        Path | None,
        typer.Option(help="A folder in which runs share decoded frames and finished stages."),
    ] = None,
) -> None:
    """Train a model on a corpus. The same command resumes a run, or gives it more epochs."""
    with train_extra():
        from signgloss.training.recipe import DEFAULT, load_recipe
        from signgloss.training.runner.run import Run
        from signgloss.training.train import train

    usual = Run(start_from).read_info().plan.recipe if start_from else DEFAULT
    checked = load_recipe(recipe or usual, settings or [])
    # Under torchrun, the first process speaks for all.
    leads = os.environ.get("RANK", "0") == "0"
    try:
        with shown_progress(logged=True) if leads else nullcontext():
            wer = train(
                corpus,
                out,
                checked,
                max_steps=max_steps,
                start_from=start_from,
                device=device,
                cache=cache,
            )
    except KeyboardInterrupt:
        if leads:
            console.print("Stopped. The same command resumes after the last finished epoch.")
        raise
    if leads and has_learned(wer):
        suggest("export", out, "--out", f"{out}-model")
