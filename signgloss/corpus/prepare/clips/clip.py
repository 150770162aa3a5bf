"""A video of a single sign."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Clip:
    path: Path
    name: str
    """Its path within the source."""
    gloss: str
    label: str
    """The part of its name that may say who signs: below its gloss's folder, or beside its sign."""
