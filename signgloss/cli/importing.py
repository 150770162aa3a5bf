"""signgloss import"""

from pathlib import Path
from typing import Annotated

import typer

from signgloss.cli.console import console, shown_progress, suggest_serving, train_extra
from signgloss.cli.options import DescriptionOption, FittingDeviceOption, NewModelOption
from signgloss.evaluation.wer import USELESS_WER

importing = typer.Typer(help="Make a model of another project's checkpoint.", no_args_is_help=True)


@importing.command()
def vac(
    checkpoint: Annotated[Path, typer.Argument(help="The .pt file.")],
    glosses: Annotated[Path, typer.Option(help="The gloss_dict.npy that it was trained with.")],
    out: NewModelOption,
    corpus: Annotated[
        Path | None, typer.Option(help="Its corpus, as prepare wrote it, to fit the model on.")
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(
            min=0.01, max=240, help="Of its training videos. Default: the corpus's, or 25."
        ),
    ] = None,
    aspect: Annotated[
        float | None,
        typer.Option(
            min=0.1, max=10, help="Their width over height. Default: the corpus's, or 0.81."
        ),
    ] = None,
    description: DescriptionOption = "",
    device: FittingDeviceOption = "auto",
) -> None:
    """Import a checkpoint of VAC or SMKD. No code in either file is run."""
    with train_extra():
        from signgloss.training.export.vac import import_vac

    with shown_progress(logged=True):
        card = import_vac(
            checkpoint,
            glosses,
            out,
            corpus=corpus,
            fps=fps,
            aspect=aspect,
            description=description,
            device=device,
        )
    console.print(f"Wrote {out}; a CPU will use its {card.cpu_precision} frame encoder.")
    if not corpus:
        console.print(
            "Without --corpus it lacks int8 and fp16, the cascade, a language model, calibrated "
            "confidences and signer finding, and cannot tell unfamiliar video. It expects "
            f"{card.input.fps:g} frames a second, with the signer framed as in its training."
        )
    elif (wer := card.dev[card.cpu_precision]["wer"]) >= USELESS_WER:
        console.print(
            f"warning: it makes {wer:.0f} errors in 100 glosses of dev. Check that the checkpoint, "
            "--glosses and --corpus belong together."
        )
        return
    suggest_serving(out)
