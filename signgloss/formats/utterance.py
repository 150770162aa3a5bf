"""A sentence as the scorer sees it, from any kind of file and on either side."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from signgloss.options import Excerpt


class Interval(NamedTuple):
    start: float
    end: float


class WordTime(NamedTuple):
    start: float
    midpoint: float


@dataclass(frozen=True)
class Utterance:
    origin: str
    """File and line, for messages."""
    candidates: tuple[tuple[str, ...], ...]
    """Best first. A clip that failed has none."""
    id: str = ""
    video: Path | None = None
    """As its file spells it."""
    folder: Path = Path()
    """What `video` is relative to."""
    excerpt: Excerpt | None = None
    signer: str = ""
    uncertain: bool | None = None
    channel: str = ""
    """In STM and CTM."""
    times: tuple[WordTime, ...] = ()
    """In CTM and ELAN, of each word."""
    span: Interval | None = None
    """In STM and ELAN."""
    one_of_several: bool = False
    """Its recording has other segments, under the same id."""
    ignored: bool = False
    """Whatever was recognised in this segment is not scored."""

    @property
    def name(self) -> str:
        if self.span and self.one_of_several:
            return f"{self.id or self.video} at {self.span.start:g} s"
        start = f" at {self.excerpt.start:g} s" if self.excerpt and self.excerpt.start else ""
        return self.id or f"{self.video}{start}"
