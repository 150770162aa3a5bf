"""The models being served, which follow a store and are watched for fatal errors."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakSet

from signgloss.errors import DeviceError, ModelError, SignglossError
from signgloss.model.folder import BUILT_IN
from signgloss.model.recognizer import Recognizer
from signgloss.service.logs import log
from signgloss.service.problems import UnavailableError, is_shortage
from signgloss.service.settings import Settings
from signgloss.service.store import Store, is_store, names_in

# A refused version is tried again this rarely: a network disk may have caught up, or a deploy
# repaired it.
_RETRY_POLLS = 10


class Models:
    """A request keeps the recognizer that it was given, so a switch never disturbs it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.served: Mapping[str, Recognizer] = {}
        """Replaced whole and never changed, so any thread may read it. The default leads."""
        self.refused: dict[tuple[str, str], str] = {}
        """Why a name's current version is not being served."""
        self._retry_at: dict[tuple[str, str], float] = {}
        self._failed: WeakSet[Recognizer] = WeakSet()
        self._default = self._store_error = self._device_error = ""
        self._store = None
        model = settings.model
        folder = Path(model) if model and model not in BUILT_IN else None
        names = names_in(folder) if folder else None
        if folder and names is not None and is_store(names):
            self._store = store = Store(folder)
            self._follow(store)
            if self.fatal():
                raise DeviceError(self._device_error)
            if not self.served and not self.refused:
                log.warning(f"{model} is empty; waiting for signgloss deploy")
        elif folder and names is None:
            raise ModelError(
                f"{model} does not exist; name a store, which signgloss deploy makes, a model "
                f"folder or a built-in model ({', '.join(BUILT_IN)})"
            )
        else:
            loaded = map(self._load, [model] if model else BUILT_IN)
            self._switch({recognizer.info.name: recognizer for recognizer in loaded})

    def get(self, name: str | None) -> Recognizer:
        served, name = self.served, name or self._default
        if name in served:
            return served[name]
        # Another model must never answer in place of one that is deployed but refused.
        if not served or any(name == refused for refused, _ in self.refused):
            raise UnavailableError(f"the store has no version of {name or 'a model'} that loads")
        raise ModelError(f"no model is named {name!r}; served: {', '.join(served)}")

    def fatal(self) -> str:
        """Empty unless a served model has stopped working, or the device can run none."""
        if self._device_error and not self.served:
            return "the device cannot be used; the log has the cause"
        failed = [name for name, each in self.served.items() if each in self._failed]
        return f"the runtime has failed for {', '.join(failed)}" if failed else ""

    def unready(self) -> str:
        missing = (
            "" if self._default in self.served else "the store has no default model that loads"
        )
        return self.fatal() or missing

    def examine(self, recognizer: Recognizer) -> None:
        """After a runtime error: some pass, but a CUDA fault does not."""
        try:
            recognizer.check()
        except DeviceError as error:
            if is_shortage(error):
                return
            if recognizer not in self._failed:
                log.error(f"{recognizer.info.name} has stopped working: {error}")
            self._failed.add(recognizer)
        else:
            self._failed.discard(recognizer)

    @contextmanager
    def watching(self) -> Iterator[None]:
        stop = threading.Event()
        watcher = threading.Thread(target=self._watch, args=[stop], daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()

    def _watch(self, stop: threading.Event) -> None:
        while not stop.wait(self._settings.poll_seconds):
            try:
                self._poll()
                self._store_error = ""
            except Exception as error:  # Whatever happens to the store, what is loaded serves on.
                if (cause := str(error) or repr(error)) != self._store_error:
                    log.error(f"cannot follow the store: {cause}")
                self._store_error = cause

    def _poll(self) -> None:
        for recognizer in self.served.values():
            if recognizer in self._failed:
                self.examine(recognizer)
        if self._store:
            self._follow(self._store)

    def _follow(self, store: Store) -> None:
        histories = store.histories()
        if self.served and not histories:
            raise ModelError(f"{store.path} has gone or is empty")
        wanted = {name: self._newest(store, name, history) for name, history in histories.items()}
        self.refused = {
            (name, version): why
            for (name, version), why in self.refused.items()
            if version in histories.get(name, ())
        }
        self._switch(wanted)

    def _newest(self, store: Store, name: str, history: list[str]) -> Recognizer | None:
        """Going back through the history, a new replica comes to serve what the others do."""
        old = self.served.get(name)
        for version in reversed(history):
            if old and old.info.version == version:
                break
            if new := self._try(store, name, version):
                return new
        return old

    def _try(self, store: Store, name: str, version: str) -> Recognizer | None:
        key = name, version
        if key in self.refused and time.monotonic() < self._retry_at[key]:
            return None
        try:
            recognizer = self._load(store.folder(version), name)
            if recognizer.info.version != version:
                raise ModelError(f"{store.folder(version)} has changed since it was deployed")
        except (SignglossError, OSError) as error:
            if isinstance(error, DeviceError):
                self._device_error = str(error)
            if self.refused.get(key) != str(error):
                log.error(f"refused {name} {version}: {error}")
            self.refused = self.refused | {key: str(error)}
            self._retry_at[key] = time.monotonic() + _RETRY_POLLS * self._settings.poll_seconds
            return None
        self.refused = {other: why for other, why in self.refused.items() if other != key}
        return recognizer

    def _load(self, model: str | Path, name: str | None = None) -> Recognizer:
        device, precision = self._settings.device, self._settings.precision
        limits = self._settings.limits
        return Recognizer(model, device=device, precision=precision, name=name, limits=limits)

    def _switch(self, wanted: Mapping[str, Recognizer | None]) -> None:
        served = {name: recognizer for name, recognizer in wanted.items() if recognizer}
        before, self.served = self.served, served
        self._default = next(iter(wanted), "")
        for name, recognizer in served.items():
            if recognizer is not before.get(name):
                info = recognizer.info
                log.info(f"serving {name} {info.version}: {info.precision} on {info.device}")
