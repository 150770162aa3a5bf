"""signgloss export"""

from pathlib import Path
from typing import Annotated

import typer

from signgloss.cli.console import console, has_learned, shown_progress, suggest_serving, train_extra
from signgloss.cli.options import DescriptionOption, FittingDeviceOption, NewModelOption


def export(
    run: Annotated[Path, typer.Argument(help="A folder that train wrote.")],
    out: NewModelOption,
    corpus: Annotated[Path | None, typer.Option(help="The corpus, if it has moved.")] = None,
    description: DescriptionOption = "",
    compact: Annotated[
        bool, typer.Option("--compact", help="Keep only the frame encoder that the CPU uses.")
    ] = False,
    language_model: Annotated[
        Path | None, typer.Option(help="An ARPA file. Default: a trigram of the training labels.")
    ] = None,
    stage: Annotated[
        str | None, typer.Option(help="warmup or cma: its best weights, and not the whole run's.")
    ] = None,
    device: FittingDeviceOption = "auto",
) -> None:
    """Export a run's best weights as an ONNX model, checked and scored on dev."""
    with train_extra():
        from signgloss.training.export import export

    with shown_progress(logged=True):
        card = export(
            run,
            out,
            corpus=corpus,
            description=description,
            compact=compact,
            language_model=language_model,
            stage=stage,
            device=device,
        )
    console.print(f"Wrote {out}; a CPU will use its {card.cpu_precision} frame encoder.")
    if has_learned(card.dev[card.cpu_precision]["wer"]):
        suggest_serving(out)
