"""The commands that serve, and that change what is served."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError

from signgloss.cli.choosing import ProtocolOption
from signgloss.cli.console import console, shown_progress, suggest
from signgloss.corpus.clock import clock_warning
from signgloss.corpus.info import Protocol
from signgloss.corpus.manifest import read_manifest
from signgloss.errors import CorpusError, ModelError, OptionError, explain
from signgloss.evaluation.batch import evaluate
from signgloss.evaluation.reading import Side
from signgloss.model.engine.runtime import Device
from signgloss.model.folder import BUILT_IN, ModelFolder, Precision
from signgloss.model.recognizer import Recognizer

if TYPE_CHECKING:
    from signgloss.service.store import Store

StoreOption = Annotated[Path, typer.Option("--store", help="The store's folder.")]
NameOption = Annotated[str, typer.Option(help="The name that requests know the model by.")]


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


def deploy(
    model: Annotated[str, typer.Argument(help="A model folder or built-in name.")],
    store_folder: StoreOption,
    name: NameOption = "default",
    check: Annotated[
        Path | None,
        typer.Option(metavar="MANIFEST", help="Refuse a model that scores worse than the current."),
    ] = None,
    protocol: ProtocolOption = None,
    device: Annotated[Device, typer.Option(help="Where to verify and score it.")] = "auto",
) -> None:
    """Verify a model, add it to a store and make it current. A running service follows."""
    from signgloss.service.store import Store

    if protocol and not check:
        raise OptionError("--protocol has no effect without --check")
    store, folder = Store(store_folder), ModelFolder(model)
    store.check_target(name)
    recognizer, current = Recognizer(model, device=device), store.current(name)
    if check:
        _refuse_if_worse(recognizer, store, current, check, protocol, device)
    store.deploy(folder, name)
    change = "was already" if current == folder.id.version else "is now"
    print(f"{name} {change} {folder.id.version}")
    if current is None:
        suggest("serve", f"./{store_folder}" if str(store_folder) in BUILT_IN else store_folder)


def rollback(store_folder: StoreOption, name: NameOption = "default") -> None:
    """Make the version before the current one current again."""
    from signgloss.service.store import Store

    left, current = Store(store_folder).roll_back(name)
    print(f"{name} is now {current}, in place of {left}")


def _refuse_if_worse(
    new: Recognizer,
    store: Store,
    current: str | None,
    manifest: Path,
    given: Protocol | None,
    device: Device,
) -> None:
    sentences = read_manifest(manifest)
    protocol = given or Side.of(manifest, sentences).protocol()
    if warning := clock_warning(manifest, sentences):
        console.print(warning)

    def errors(role: str, recognizer: Recognizer) -> int:
        with shown_progress():
            evaluation = evaluate(recognizer, sentences, protocol=protocol)
        if evaluation.failures:
            raise CorpusError("\n".join([*evaluation.failures, "nothing was deployed"]))
        console.print(f"{role} {evaluation.model.version}: {evaluation.counts}, {protocol} scoring")
        return evaluation.counts.errors

    new_errors = errors("new", new)
    if current is None:
        console.print("There is no current version to compare it with")
    elif new_errors > errors("current", Recognizer(store.folder(current), device=device)):
        raise ModelError("the new model scores worse than the current one; nothing was deployed")
