"""Reading a user's text file, and asking what is at a path.

`Path.exists`, `is_file` and `is_dir` answer False after any error, so a disk that fails for a
moment looks empty. The functions here raise such an error.
"""

import errno
import io
import json
import stat
from pathlib import Path

from signgloss.model.errors import CorpusError, SignglossError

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
