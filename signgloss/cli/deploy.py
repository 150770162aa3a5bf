"""signgloss deploy"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from signgloss.cli.console import console, shown_progress, suggest
from signgloss.cli.options import NameOption, ProtocolOption, StoreOption
from signgloss.corpus.clock import clock_warning
from signgloss.corpus.info import ScoringProtocol
from signgloss.corpus.manifest import read_manifest
from signgloss.errors import CorpusError, ModelError, OptionError
from signgloss.evaluation.batch import evaluate
from signgloss.evaluation.sides import Side
from signgloss.model.engine.runtime import Device
from signgloss.model.folder import BUILT_IN, ModelFolder
from signgloss.model.recognizer import Recognizer

if TYPE_CHECKING:
    from signgloss.service.store import Store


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


def _refuse_if_worse(
    new: Recognizer,
    store: Store,
    current: str | None,
    manifest: Path,
    given: ScoringProtocol | None,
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
