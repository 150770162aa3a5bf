"""Our own results as JSON lines: what `recognize` prints, and what `evaluate` saves."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from signgloss.errors import CorpusError, explain
from signgloss.evaluation.system import System
from signgloss.evaluation.text import composed, numbered_lines
from signgloss.evaluation.transcript import Transcript
from signgloss.options import Excerpt
from signgloss.results import ModelId

FORMAT = 1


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

    def transcript(self, origin: str) -> Transcript:
        return Transcript(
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
    if version > FORMAT:
        raise CorpusError(
            f"{path} is in format {version} and this release reads up to {FORMAT}; "
            "upgrade signgloss"
        )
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
