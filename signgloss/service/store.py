"""The store: named models, their versions, and which one is current.

A version's files are written first and store.json is replaced last, so that whoever reads
store.json finds whole versions, whenever a writer is killed.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from pydantic import BaseModel, Field

from signgloss.errors import ModelError, OptionError
from signgloss.files import read_versioned, staged_folder, write_atomically
from signgloss.model.folder import ModelFolder

FORMAT = 1
INDEX = "store.json"
DEFAULT_NAME = "default"

_VERSIONS, _INCOMING = "versions", ".incoming"
# Space that a rollback gives up, so that it can write the index on a full disk.
_RESERVE, _RESERVE_BYTES = ".reserve", 64 * 1024
_NAME = r"^\w[\w.-]{0,63}$"
_History = Annotated[list[Annotated[str, Field(pattern="^[0-9a-f]+$")]], Field(min_length=1)]


class _Index(BaseModel):
    format: int = FORMAT
    models: dict[str, _History] = Field(
        {}, description="Each name's versions; the last is current."
    )


def names_in(folder: Path) -> set[str] | None:
    """None if there is no such folder. `Path.exists` would say that of an unreadable one too."""
    try:
        return {entry.name for entry in folder.iterdir()}
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ModelError(f"{folder} cannot be read: {error.strerror}") from None


def is_store(names: set[str]) -> bool:
    """By a folder's names. An empty one, such as a new volume, is a store with no models."""
    return INDEX in names or all(name[0] == "." or name == "lost+found" for name in names)


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path

    def histories(self) -> dict[str, list[str]]:
        """Each name's versions, oldest first. The model named "default" leads."""
        index = self._read() if names_in(self.path) else _Index()
        return dict(sorted(index.models.items(), key=lambda item: item[0] != DEFAULT_NAME))

    def current(self, name: str) -> str | None:
        return self.histories().get(name, [None])[-1]

    def folder(self, version: str) -> Path:
        return self.path / _VERSIONS / version

    def check_target(self, name: str) -> None:
        if not re.fullmatch(_NAME, name):
            raise OptionError(f"a name is up to 64 letters, digits, '.', '-' or '_', not {name!r}")
        if not is_store(names_in(self.path) or set()):
            raise ModelError(f"{self.path} is not a store; choose a new or empty folder")

    def deploy(self, model: ModelFolder, name: str) -> None:
        """Deploying a version that is already in the store writes it again, which repairs it."""
        self.check_target(name)
        files, version = model.verified_files(), model.id.version
        self.path.mkdir(parents=True, exist_ok=True)
        with self._changing() as index:
            # From here on the folder is known for a store, even if we are killed.
            self._write(index)
            self._reserve_space()
            history = index.models.setdefault(name, [])
            if history[-1:] != [version]:
                history.append(version)
            (self.path / _VERSIONS).mkdir(exist_ok=True)
            if names_in(self.folder(version)) is None:
                self._add(version, files, index)
            else:
                _write_files(self.folder(version), files)
                self._write(index)

    def roll_back(self, name: str) -> tuple[str, str]:
        """The version that was current, and the one that is now."""
        if name not in (names := self.histories()):
            held = f"it has {', '.join(names)}" if names else "nothing has been deployed to it"
            raise ModelError(f"{self.path} has no model named {name!r}; {held}")
        with self._changing() as index:
            history = index.models[name]
            if len(history) == 1:
                raise ModelError(f"{name} has no version before {history[0]}")
            ModelFolder(self.folder(history[-2])).verified_files()
            left = history.pop()
            (self.path / _RESERVE).unlink(missing_ok=True)
            self._write(index)
            with suppress(OSError):
                self._reserve_space()
            return left, history[-1]

    def _add(self, version: str, files: dict[str, bytes], index: _Index) -> None:
        """Write a new version and the index that lists it, or leave neither."""
        incoming, target = self.path / _INCOMING, self.folder(version)
        try:
            incoming.mkdir()
            with staged_folder(target, ModelError, within=incoming) as folder:
                _write_files(folder, files)
            self._write(index)
        except BaseException:
            # The failure may have come after the index was replaced.
            if not any(version in history for history in self._read().models.values()):
                shutil.rmtree(target, ignore_errors=True)
            raise
        finally:
            shutil.rmtree(incoming, ignore_errors=True)

    def _reserve_space(self) -> None:
        if _RESERVE not in (names_in(self.path) or ()):
            # Zeros would take no space on a disk that compresses.
            write_atomically(self.path / _RESERVE, os.urandom(_RESERVE_BYTES))

    @contextmanager
    def _changing(self) -> Iterator[_Index]:
        try:
            with FileLock(self.path / ".lock"):
                index = self._read()
                shutil.rmtree(self.path / _INCOMING, ignore_errors=True)  # Of a killed deploy.
                yield index
        except OSError as error:
            raise ModelError(f"{self.path} cannot be written: {error.strerror}") from None

    def _read(self) -> _Index:
        """Only a folder that is seen to be empty has no models."""
        names = names_in(self.path)
        if names is not None and INDEX not in names and is_store(names):
            return _Index()
        return read_versioned(self.path / INDEX, _Index, FORMAT, ModelError)

    def _write(self, index: _Index) -> None:
        write_atomically(self.path / INDEX, index.model_dump_json(indent=2).encode() + b"\n")


def _write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        write_atomically(folder / name, content)
