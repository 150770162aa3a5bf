"""Saving results as they come, and taking them up again."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from signgloss.corpus.manifest import Sentence
from signgloss.evaluation.results import FORMAT, Header, Line, encoded, read_header, read_lines
from signgloss.evaluation.system import System
from signgloss.model.atomic import write_atomically
from signgloss.model.errors import OptionError
from signgloss.model.files import exists, is_dir, is_file


class ResultsFile:
    def __init__(self, path: Path, system: System) -> None:
        """Read what is there. A file that this system's results may not go into is refused."""
        self._path = path.resolve()
        self._header = Header(signgloss="results", format=FORMAT, system=system)
        # Failures are forgotten, so that they are tried again.
        self.known = {line.fingerprint: line for line in _saved(path, system) if not line.error}

    def start(self, reused: Sequence[Line]) -> None:
        """Write the file anew. Results that are of no use now are marked, and never thrown away."""
        used = {line.fingerprint for line in reused}
        others = [
            line.model_copy(update={"superseded": True})
            for fingerprint, line in self.known.items()
            if fingerprint not in used
        ]
        records: list[Header | Line] = [self._header, *others, *reused]
        write_atomically(self._path, b"".join(map(encoded, records)))

    def add(self, line: Line) -> None:
        with self._path.open("ab") as file:
            file.write(encoded(line))


def _saved(path: Path, system: System) -> Iterable[Line]:
    if not exists(path) or (is_file(path) and not path.stat().st_size):
        return []
    text = path.read_text(encoding="utf-8-sig", errors="replace") if is_file(path) else ""
    header = read_header(path, text)
    if header is None:
        raise OptionError(f"{path} is not a results file that evaluate saved; name another")
    if changes := header.system.changes(system):
        raise OptionError(
            f"{path} holds the results of another system: {changes}; "
            "name another file, or delete it"
        )
    return read_lines(path, text).values()


def fingerprints(sentences: Iterable[Sentence]) -> Iterator[str]:
    """By content, so that a corpus can be moved or copied. Empty for an unreadable video."""
    # Many excerpts can share one long video.
    digest = cache(_digest)
    for sentence in sentences:
        excerpt = json.dumps(sentence.excerpt.model_dump(exclude_defaults=True), sort_keys=True)
        try:
            content = digest(sentence.video) + excerpt.encode()
        except OSError, ValueError:
            yield ""
        else:
            yield hashlib.sha256(content).hexdigest()[:32]


def _digest(video: Path) -> bytes:
    if not is_dir(video):
        with video.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    frames = [(path.name, _digest(path)) for path in sorted(video.iterdir()) if is_file(path)]
    return hashlib.sha256(ascii(frames).encode()).digest()
