"""The options that commands share: the model, where it runs, and how it is searched and scored."""

import inspect
import re
from collections.abc import Callable, Collection
from functools import wraps
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from signgloss.client.http import Client
from signgloss.client.retries import RETRY_FOR
from signgloss.corpus.info import ScoringProtocol
from signgloss.errors import OptionError
from signgloss.files import read_text
from signgloss.model.engine.runtime import Device
from signgloss.model.folder import DEFAULT_MODEL, Precision
from signgloss.model.recognizer import Recognizer
from signgloss.options import Options
from signgloss.video import Limits
from signgloss.video.limits import PIXELS_VARIABLE, USUAL_PIXELS

ModelOption = Annotated[
    str | None, typer.Option(help="A model folder or built-in name; with --url, a served model.")
]
UrlOption = Annotated[str | None, typer.Option(help="Use the service at this address.")]
DeviceOption = Annotated[Device, typer.Option(help="Where to run, without --url.")]
MaxSecondsOption = Annotated[
    float | None, typer.Option(help=f"The longest video. Default: {Limits.seconds:g}.")
]
MaxPixelsOption = Annotated[
    int | None,
    typer.Option(
        help=f"The largest picture, as width times height. Default: {PIXELS_VARIABLE}, "
        f"or {USUAL_PIXELS}."
    ),
]
MediaOption = Annotated[
    Path | None, typer.Option(help="The folder with the ELAN files' videos, if it is elsewhere.")
]
CameraOption = Annotated[
    str | None, typer.Option(help="Of several linked videos, the one with this in its name.")
]
NewModelOption = Annotated[Path, typer.Option("--out", help="The model folder to create.")]
DescriptionOption = Annotated[str, typer.Option(help="What the model knows, and its credits.")]
FittingDeviceOption = Annotated[Device, typer.Option(help="Where to encode dev in fp32 and fp16.")]
ProtocolOption = Annotated[
    ScoringProtocol | None,
    typer.Option(help="The corpus's official rules. Default: from its corpus.json or its ids."),
]


type _Command = Callable[..., None]


def recognition_options(without: Collection[str] = ()) -> Callable[[_Command], _Command]:
    """In place of a command's `options` parameter, Typer sees one for each field of `Options`."""
    fields = {name: field for name, field in Options.model_fields.items() if name not in without}

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def with_options(**given: Any) -> None:
            values = {name: given.pop(name) for name in fields}
            chosen = {name: _value(value) for name, value in values.items() if value is not None}
            command(**given, options=Options.checked(**chosen))

        parameters = list(inspect.signature(command).parameters.values())
        at = [parameter.name for parameter in parameters].index("options")
        parameters[at : at + 1] = [_parameter(*each) for each in fields.items()]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    kind: Any = field.annotation
    while get_origin(kind) in (UnionType, Annotated):
        kind = get_args(kind)[0]
    default, option = field.default, typer.Option(help=field.description)
    if get_origin(kind) is tuple:
        kind, default = Path, None
        option = typer.Option(metavar="FILE", help=f"{field.description} A file with one a line.")
    elif kind not in (bool, int, float):
        kind = str  # `Options` reads it, as it does a query parameter.
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _value(given: object) -> object:
    if not isinstance(given, Path):
        return given
    if lines := [
        line.strip() for line in read_text(given, OptionError).split("\n") if line.strip()
    ]:
        return lines
    raise OptionError(f"{given} is empty")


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
    if limit := re.search(r"the limit of \S+ (seconds|pixels)( \(.*\))?$", failure):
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
