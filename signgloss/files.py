"""Reading and writing files without losing anything.

`Path.exists`, `is_file` and `is_dir` answer False after any error, so a disk that fails for a
moment looks empty. The functions here raise such an error.
"""

import errno
import io
import json
import os
import stat
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from signgloss.errors import CorpusError, SignglossError, explain

_NOTHING_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EINVAL)


def read_text(path: Path, failure: type[SignglossError] = CorpusError) -> str:
    """Unicode text in UTF-8, UTF-16 or UTF-32, with every line ending as `\\n`."""
    try:
        content = path.read_bytes()
        return io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read()
    except OSError as error:
        raise failure(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeError:
        kind = "CSV UTF-8" if path.suffix.lower() in (".csv", ".tsv") else "UTF-8"
        raise failure(f"{path} is not UTF-8 text; save it as {kind}") from None


def exists(path: Path, *, follow_symlinks: bool = True) -> bool:
    return _mode(path, follow_symlinks) != 0


def is_file(path: Path) -> bool:
    return stat.S_ISREG(_mode(path))


def is_dir(path: Path) -> bool:
    return stat.S_ISDIR(_mode(path))


def _mode(path: Path, follow_symlinks: bool = True) -> int:
    try:
        return path.stat(follow_symlinks=follow_symlinks).st_mode
    except ValueError:  # No file can have this name.
        return 0
    except OSError as error:
        if error.errno in _NOTHING_THERE:
            return 0
        raise


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """`durable` also survives a power cut, at the cost of waiting for the disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise
    if durable:
        sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """A new name must reach the disk before any file that refers to it."""
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


class _Versioned(BaseModel):
    format: int


def read_versioned[Schema: BaseModel](
    path: Path, schema: type[Schema], newest: int, failure: type[SignglossError]
) -> Schema:
    try:
        text = read_text(path, failure)
        # The version comes first: a newer format need not fit our schema.
        version = _Versioned.model_validate_json(text).format
        if version > newest:
            raise failure(
                f"{path} is in format {version} and this release reads up to {newest}; "
                "upgrade signgloss"
            )
        return schema.model_validate_json(text)
    except ValidationError as error:
        raise failure(f"{path} is damaged: {explain(error.errors())}") from None
