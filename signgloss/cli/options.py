"""The options that commands share: the model, where it runs, and how it is searched and scored."""

import re
from pathlib import Path
from typing import Annotated

import typer

from signgloss.client.http import Client
from signgloss.client.retries import RETRY_FOR
from signgloss.corpus.info import ScoringProtocol
from signgloss.errors import OptionError
from signgloss.model.engine.runtime import Device
from signgloss.model.folder import DEFAULT_MODEL, Precision
from signgloss.model.recognizer import Recognizer
from signgloss.video import Limits

ModelOption = Annotated[
    str | None, typer.Option(help="A model folder or built-in name; with --url, a served model.")
]
UrlOption = Annotated[str | None, typer.Option(help="Use the service at this address.")]
DeviceOption = Annotated[Device, typer.Option(help="Where to run, without --url.")]
BeamWidthOption = Annotated[int, typer.Option(help="Raised to --top-k when that is larger.")]
AlphaOption = Annotated[
    float | None, typer.Option(help="Weight of the language model. Default: the model's.")
]
BetaOption = Annotated[
    float | None, typer.Option(help="Added to the score for each gloss. Default: the model's.")
]
CascadeOption = Annotated[bool, typer.Option(help="Skip the frames that are not needed.")]
MaxSecondsOption = Annotated[
    float | None, typer.Option(help=f"The longest video. Default: {Limits.seconds:g}.")
]
MaxPixelsOption = Annotated[
    int | None,
    typer.Option(help=f"The largest picture, as width times height. Default: {Limits.pixels:.0f}."),
]
ProtocolOption = Annotated[
    ScoringProtocol | None,
    typer.Option(help="The corpus's official rules. Default: from its corpus.json or its ids."),
]


def chosen_limits(url: str | None, **most: float | None) -> Limits:
    """Each keyword is a field of `Limits`, and the end of its option's name."""
    given = {unit: value for unit, value in most.items() if value is not None}
    for unit, value in given.items():
        if url:
            raise OptionError(
                f"--max-{unit} has no effect with --url; serve with SIGNGLOSS_MAX_{unit.upper()}"
            )
        if not value > 0:
            raise OptionError(f"--max-{unit} must be more than 0")
    return Limits(**given)


def with_remedy(failure: str, url: str | None) -> str:
    """With the option that raises the limit, if it states one. Failures are saved as text."""
    if limit := re.search(r"the limit of \S+ (seconds|pixels)$", failure):
        option = f"the service's SIGNGLOSS_MAX_{limit[1].upper()}" if url else f"--max-{limit[1]}"
        return f"{failure}; {option} raises it"
    return failure


def open_recognizer(
    model: str | None,
    url: str | None,
    device: Device,
    limits: Limits,
    precision: Precision | None = None,
    retry_for: float = RETRY_FOR,
) -> Recognizer | Client:
    if url is None:
        return Recognizer(model or DEFAULT_MODEL, device=device, precision=precision, limits=limits)
    if device != "auto":
        raise OptionError("--device has no effect with --url; give it to signgloss serve")
    return Client(url, model, retry_for=retry_for)


StoreOption = Annotated[Path, typer.Option("--store", help="The store's folder.")]
NameOption = Annotated[str, typer.Option(help="The name that requests know the model by.")]
