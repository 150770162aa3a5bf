"""Reading and writing files without losing anything.

`Path.exists`, `is_file` and `is_dir` answer False after any error, so a disk that fails for a
moment looks empty. The functions here raise such an error.
"""

import ctypes
import errno
import io
import json
import os
import secrets
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from signgloss.errors import CorpusError, SignglossError, explain

_NOTHING_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EINVAL)
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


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
    # Under one name, so that the next write takes the place of what a killed one left.
    with _written(path.with_name(f".{path.name}.partial"), content, durable) as partial:
        partial.replace(path)
    if durable:
        _sync(path.parent)


def create_atomically(path: Path, content: bytes) -> None:
    """Raises `FileExistsError` rather than replace a file, even one that appeared a moment ago."""
    with _written(path.with_name(f".{secrets.token_hex(8)}.partial"), content, True) as partial:
        try:
            path.hardlink_to(partial)
        except OSError:
            # Memory cards and some network drives have no hard links. Claiming the name fails
            # if it is taken, whereas asking whether it is can be answered wrongly.
            path.touch(exist_ok=False)
            try:
                partial.replace(path)
            except OSError:
                path.unlink()
                raise


@contextmanager
def _written(partial: Path, content: bytes, durable: bool) -> Iterator[Path]:
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        yield partial
    finally:
        with suppress(OSError):
            partial.unlink()


def refuse_existing(out: Path, failure: type[SignglossError]) -> None:
    if exists(out, follow_symlinks=False):
        raise failure(f"{out} already exists; choose another --out, or delete it")


@contextmanager
def staged_folder(
    out: Path, failure: type[SignglossError], *, replace: bool = False, within: Path | None = None
) -> Iterator[Path]:
    """An empty folder that becomes `out` if the block ends well, and otherwise is deleted.

    `replace` deletes what was at `out`. The folder is made beside `out`, or `within` another
    folder on the same disk.
    """
    if not replace:
        refuse_existing(out, failure)
    target = out.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=".partial-", dir=within or target.parent, ignore_cleanup_errors=True
    ) as scratch:
        # The scratch folder itself can be read only by its owner.
        (folder := Path(scratch, target.name)).mkdir()
        yield folder
        _sync_tree(folder)
        if replace and is_dir(target):
            _exchange(folder, target)
        else:
            refuse_existing(target, failure)
            folder.rename(target)
        _sync(target.parent)


def _exchange(new: Path, old: Path) -> None:
    """In one step where Linux can. Elsewhere, `old` is missing between two renames."""
    if sys.platform == "linux" and (rename := getattr(ctypes.CDLL(None), "renameat2", None)):
        names = _AT_FDCWD, os.fsencode(new), _AT_FDCWD, os.fsencode(old)
        if rename(*names, _RENAME_EXCHANGE) == 0:
            return
    # Outside the scratch folder, so that it outlives a failure to put it back.
    aside = old.rename(old.with_name(f".replaced-{secrets.token_hex(8)}"))
    try:
        new.rename(old)
    except BaseException:
        aside.rename(old)
        raise
    aside.rename(new)


def _sync_tree(folder: Path) -> None:
    for path in folder.iterdir():
        mode = _mode(path, follow_symlinks=False)
        if stat.S_ISDIR(mode):
            _sync_tree(path)
        elif stat.S_ISREG(mode):
            _sync(path)
    _sync(folder)


def _sync(path: Path) -> None:
    """For a folder: a new name must reach the disk before any file that refers to it."""
    if os.name == "posix":
        opened = os.open(path, os.O_RDONLY)
        try:
            os.fsync(opened)
        except OSError as error:
            if error.errno != errno.EINVAL:  # Some network drives cannot sync a folder.
                raise
        finally:
            os.close(opened)


def check_format(path: Path, version: int, newest: int, failure: type[SignglossError]) -> None:
    if version > newest:
        raise failure(
            f"{path} is in format {version} and this release reads up to {newest}; "
            "upgrade signgloss"
        )


class _Versioned(BaseModel):
    format: int


def read_versioned[Schema: BaseModel](
    path: Path, schema: type[Schema], newest: int, failure: type[SignglossError]
) -> Schema:
    try:
        text = read_text(path, failure)
        # The version comes first: a newer format need not fit our schema.
        check_format(path, _Versioned.model_validate_json(text).format, newest, failure)
        return schema.model_validate_json(text)
    except ValidationError as error:
        raise failure(f"{path} is damaged: {explain(error.errors())}") from None
