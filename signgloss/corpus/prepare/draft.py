"""What an importer finds, before it is written."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from signgloss.corpus.info import ScoringProtocol, Splicing
from signgloss.options import Excerpt

SPLITS = ("train", "dev", "test")


class Length(NamedTuple):
    frames: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Entry:
    """A row of a manifest to be."""

    id: str
    video: Path
    """Absolute, or relative to the corpus if the importer made it."""
    glosses: tuple[str, ...]
    signer: str
    length: Length
    fps: float | None = None
    span: tuple[float, float] | None = None
    excerpt: Excerpt | None = None
    """As a manifest gave it, in place of `fps` and `span`."""


@dataclass(kw_only=True)
class Remarks:
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Each choice that was made for the user."""

    def leave_out(self, what: object, cause: object) -> None:
        self.left_out.append(f"{what}: {cause}")


@dataclass
class Draft(Remarks):
    folder: Path
    """Becomes the corpus. An importer that makes videos puts them here."""
    protocol: ScoringProtocol = "plain"
    splits: dict[str, dict[str, Entry]] = field(default_factory=dict)
    splicing: Splicing | None = None

    def add(self, split: str, entry: Entry) -> None:
        if self.splits.setdefault(split, {}).setdefault(entry.id, entry) is not entry:
            self.leave_out(entry.id, f"an earlier {split} sentence has the same id")
