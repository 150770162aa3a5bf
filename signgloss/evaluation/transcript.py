"""A sentence as the scorer sees it, from any kind of file and on either side."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from signgloss.corpus.manifest import Sentence
from signgloss.options import Excerpt


class Span(NamedTuple):
    start: float
    end: float


class WordTime(NamedTuple):
    start: float
    midpoint: float


@dataclass(frozen=True)
class Transcript:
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
    """In CTM, of each word."""
    span: Span | None = None
    """In STM."""
    one_of_several: bool = False
    """Its recording has other segments, under the same id."""
    ignored: bool = False
    """Whatever was recognised in this segment is not scored."""

    @classmethod
    def of(cls, sentence: Sentence, folder: Path = Path()) -> Transcript:
        video = sentence.video
        return cls(
            origin=sentence.origin,
            candidates=(sentence.glosses,),
            id=given_id(sentence),
            video=video.relative_to(folder) if video.is_relative_to(folder) else video,
            folder=folder,
            excerpt=sentence.excerpt,
            signer=sentence.signer,
        )

    @property
    def name(self) -> str:
        if self.span and self.one_of_several:
            return f"{self.id} at {self.span.start:g} s"
        start = f" at {self.excerpt.start:g} s" if self.excerpt and self.excerpt.start else ""
        return self.id or f"{self.video}{start}"


def given_id(sentence: Sentence) -> str:
    """A row without an id goes by its number, which means nothing in another file."""
    return "" if sentence.id == sentence.origin else sentence.id
