"""signgloss serve"""

from typing import Annotated, Any

import typer
from pydantic import ValidationError

from signgloss.errors import OptionError, explain
from signgloss.model.engine.runtime import Device
from signgloss.model.folder import Precision


def serve(
    model: Annotated[
        str | None,
        typer.Argument(help="A store, model folder or built-in name. Default: all built-ins."),
    ] = None,
    host: Annotated[str | None, typer.Option(help="Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="Default: 8000.")] = None,
    device: Annotated[Device | None, typer.Option(help="Default: auto.")] = None,
    precision: Annotated[Precision | None, typer.Option(help="Default: the model's.")] = None,
    no_auth: Annotated[
        bool, typer.Option("--no-auth", help="Allow a public address without SIGNGLOSS_API_KEY.")
    ] = False,
) -> None:
    """Serve recognition over HTTP. Each option is also a SIGNGLOSS_* environment variable."""
    from signgloss.service import server
    from signgloss.service.settings import Settings

    given: dict[str, Any] = {"model": model, "host": host, "port": port, "device": device}
    given |= {"precision": precision, "no_auth": no_auth or None}
    try:
        settings = Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise OptionError(explain(error.errors())) from None
    server.serve(settings)
