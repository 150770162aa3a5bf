"""Clips of single signs, from which training splices sentences."""

from signgloss.corpus.prepare.clips.footage import ClipOptions, Found, find_footage
from signgloss.corpus.prepare.clips.splits import take_of

__all__ = ["ClipOptions", "Found", "find_footage", "take_of"]
