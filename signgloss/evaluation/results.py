"""Our results as JSON lines: what `recognize` prints, and what `evaluate` saves and resumes."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from signgloss.corpus.manifest import Sentence
from signgloss.corpus.prepare import folders
from signgloss.errors import CorpusError, OptionError, VideoError, explain
from signgloss.evaluation.system import System
from signgloss.files import check_format, exists, is_dir, is_file, write_atomically
from signgloss.formats.utterance import Utterance
from signgloss.options import Excerpt
from signgloss.results import ModelId
from signgloss.text import composed, numbered_lines
from signgloss.video import first_picture_time

FORMAT = 1
_TIMES = ("start", "end", "duration")


class _Marked(BaseModel):
    signgloss: Literal["results"]
    format: int


class Header(_Marked):
    """The first line of a file that `evaluate` saved."""

    system: System


class _Open(BaseModel):
    # What the scorer has no use for is kept as it came.
    model_config = ConfigDict(extra="allow")


class _Candidate(_Open):
    text: str


class Line(_Open):
    """One clip's `Result`, or why it has none."""

    video: str
    id: str = ""
    excerpt: Excerpt | None = None
    fingerprint: str = ""
    """Of the video's content and the excerpt."""
    superseded: bool = False
    """The manifest no longer lists this clip."""
    error: str = ""
    model: ModelId | None = None
    uncertain: bool | None = None
    candidates: list[_Candidate] = []

    @model_validator(mode="after")
    def _has_an_outcome(self) -> Self:
        if not (self.candidates or self.error):
            raise ValueError("it has no candidates")
        return self

    def utterance(self, origin: str) -> Utterance:
        return Utterance(
            origin=origin,
            candidates=tuple(tuple(composed(each.text).split()) for each in self.candidates),
            id=self.id,
            video=Path(self.video.replace("\\", "/")),
            excerpt=self.excerpt,
            uncertain=self.uncertain,
        )


def encoded(record: Header | Line) -> bytes:
    # In ASCII, so that a line cut anywhere still decodes.
    return f"{json.dumps(record.model_dump(exclude_defaults=True))}\n".encode()


def read_header(path: Path, text: str) -> Header | None:
    first = text.lstrip().partition("\n")[0]
    try:
        fields = json.loads(first)
        version = _Marked.model_validate(fields).format
    except ValueError, RecursionError:
        return None
    check_format(path, version, FORMAT, CorpusError)
    try:
        return Header.model_validate(fields)
    except ValidationError as error:
        raise CorpusError(f"{path} has a damaged first line: {explain(error.errors())}") from None


def read_lines(path: Path, text: str) -> dict[str, Line]:
    """By their origin. In a saved file, a last line that a kill cut short is left out."""
    saved = read_header(path, text) is not None
    numbered = list(numbered_lines(path, text))[saved:]
    lines = {}
    for origin, line in numbered:
        try:
            # Pydantic's own parser refuses the escapes of a path that is not UTF-8.
            lines[origin] = Line.model_validate(json.loads(line))
        except (ValueError, RecursionError) as error:
            if not (saved and origin == numbered[-1][0] and not text.endswith("\n")):
                cause = explain(error.errors()) if isinstance(error, ValidationError) else error
                raise CorpusError(f"{origin} is not one whole result: {cause}") from None
    return lines


class Fingerprints(NamedTuple):
    """What a sentence's result is saved under."""

    fingerprint: str = ""
    """By content, so that a corpus can be moved or copied. Empty for an unreadable video."""
    early_fingerprint: str = ""
    """Of the same frames in release 0.2.0, which counted time from the first picture."""
    lead: float = 0
    """The seconds by which that release's times are early."""


class ResultsFile:
    def __init__(self, path: Path, system: System) -> None:
        """Read what is there. A file that this system's results may not go into is refused."""
        self._path = path.resolve()
        self._header = Header(signgloss="results", format=FORMAT, system=system)
        # Failures are forgotten, so that they are tried again.
        self._known = {line.fingerprint: line for line in _saved(path, system) if not line.error}

    def outcome(self, clip: Fingerprints) -> dict[str, Any] | None:
        """The fields of the clip's saved result, if it has one."""
        if clip.fingerprint and (line := self._known.get(clip.fingerprint)):
            return line.model_dump()
        if clip.early_fingerprint and (line := self._known.get(clip.early_fingerprint)):
            return dict(_later(line.model_dump(exclude={"excerpt"}), clip.lead))
        return None

    def start(self, reused: Sequence[Line]) -> None:
        """Write the file anew. Results that are of no use now are marked, and never thrown away."""
        used = {line.fingerprint for line in reused}
        others = [
            line.model_copy(update={"superseded": True})
            for fingerprint, line in self._known.items()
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


def fingerprints(sentences: Iterable[Sentence]) -> Iterator[Fingerprints]:
    # Many excerpts can share one long video.
    digest, first_picture = cache(_digest), cache(_first_picture)
    for sentence in sentences:
        video, excerpt = sentence.video, sentence.excerpt
        where = json.dumps(excerpt.model_dump(exclude_defaults=True), sort_keys=True)
        try:
            content, rate_unknown = (
                digest(video) + where.encode(),
                is_dir(video) and not excerpt.fps,
            )
        except OSError, ValueError:
            yield Fingerprints()
            continue
        lead = first_picture(video)
        if rate_unknown:
            # Release 0.2.0 guessed the rate, and its answer is not to be kept.
            yield Fingerprints()
        elif lead == 0:
            yield Fingerprints(_hash(content))
        else:
            # On 0.2.0's clock, an excerpt's times meant other frames.
            fingerprint = _hash(content + b"on a player's clock")
            if lead and not excerpt.start and excerpt.end is None:
                yield Fingerprints(fingerprint, _hash(content), lead)
            else:
                yield Fingerprints(fingerprint)


def _first_picture(video: Path) -> float | None:
    try:
        return first_picture_time(video)
    except VideoError:
        return None


def _later(fields: Any, seconds: float) -> Any:
    """Any part of a saved result, with its times moved."""
    if isinstance(fields, list):
        return [_later(each, seconds) for each in fields]
    if not isinstance(fields, dict):
        return fields
    return {
        name: round(value + seconds, 3) if name in _TIMES else _later(value, seconds)
        for name, value in fields.items()
    }


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _digest(video: Path) -> bytes:
    if not is_dir(video):
        return folders.digest(video)
    frames = [(path.name, _digest(path)) for path in sorted(video.iterdir()) if is_file(path)]
    return hashlib.sha256(ascii(frames).encode()).digest()


def given_id(sentence: Sentence) -> str:
    """A row without an id goes by its number, which means nothing in another file."""
    return "" if sentence.id == sentence.origin else sentence.id
