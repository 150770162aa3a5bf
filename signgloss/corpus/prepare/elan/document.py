"""An .eaf file's tiers as timed annotations."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pympi import Eaf

from signgloss.model.errors import CorpusError

Span = tuple[float, float]

_SOUND = re.compile(r"\.(wav|mp3|m4a|flac|aiff?)$", re.IGNORECASE)


class Annotation(NamedTuple):
    start: float
    """In seconds, on ELAN's timeline."""
    end: float
    text: str

    def __str__(self) -> str:
        return f"{self.text.strip()!r} at {self.start:.2f} s"


class Link(NamedTuple):
    urls: list[str]
    """The relative one first."""
    origin: float
    """The second of the media at which ELAN's timeline starts."""
    sound: bool


class Document:
    def __init__(self, path: Path) -> None:
        try:
            self._eaf = Eaf(path, suppress_version_warning=True)
            self.links = [_link(media) for media in self._eaf.media_descriptors]
        except OSError as error:
            raise CorpusError(f"it cannot be read: {error.strerror}") from None
        except Exception as error:  # pympi raises the base class for broken XML.
            cause = error.__context__ or f"{type(error).__name__} {error}"
            raise CorpusError(f"it is not a whole ELAN file: {cause}") from None
        self.tiers: list[str] = list(self._eaf.tiers)

    def find_tier(self, name: str) -> str | None:
        if name in self.tiers:
            return name
        alike = [tier for tier in self.tiers if _plain(tier) == _plain(name)]
        return alike[0] if len(alike) == 1 else None

    def participant(self, tier: str) -> str:
        """Empty where the field only repeats a tier's name, as some projects fill it in."""
        name = _plain(self._eaf.tiers[tier][2].get("PARTICIPANT", ""))
        return "" if name.casefold() in {_plain(t).casefold() for t in self.tiers} else name

    def annotations(self, tier: str) -> list[Annotation]:
        aligned, referring, *_ = self._eaf.tiers[tier]
        texts = {key: found[2] for key, found in aligned.items()}
        texts |= {key: found[1] for key, found in referring.items()}
        try:
            spans = self._spans(
                tier, {k: v for k, v in self._eaf.timeslots.items() if v is not None}
            )
        except KeyError, RecursionError:
            raise CorpusError(f"tier {tier!r} refers to a tier that is missing") from None
        if untimed := [text for key, text in texts.items() if key not in spans]:
            raise CorpusError(f"{untimed[0]!r} on tier {tier!r} has no time")
        # The sort is stable, so annotations that start together stay in the file's order.
        found = [Annotation(spans[k][0] / 1000, spans[k][1] / 1000, t) for k, t in texts.items()]
        return sorted(found, key=lambda annotation: annotation.start)

    def _spans(self, tier: str, times: dict[str, float]) -> dict[str, Span]:
        """In milliseconds. Parents go first: a child shares their slots or has only their times."""
        aligned, referring, attributes, _ = self._eaf.tiers[tier]
        parent = attributes.get("PARENT_REF")
        above = self._spans(parent, times) if parent else {}
        _fill_in({found[0]: found[1] for found in aligned.values()}, times)
        spans = {
            key: (times[start], times[end])
            for key, (start, end, *_) in aligned.items()
            if start in times and end in times
        }
        children: dict[str, dict[str, str | None]] = defaultdict(dict)
        for key, (owner, _, previous, _) in referring.items():
            children[owner][key] = previous
        for owner, previous_of in children.items():
            if owner in above:
                spans |= _share_out(above[owner], _in_order(previous_of))
        return spans


def _fill_in(following: dict[str, str], times: dict[str, float]) -> None:
    """Space the untimed slots of a subdivision evenly between the timed ones."""
    for first in [slot for slot in following if slot in times]:
        between, slot = [], following.pop(first)
        while slot not in times and slot in following:
            between.append(slot)
            slot = following.pop(slot)
        if slot in times:
            shares = _share_out((times[first], times[slot]), [first, *between])
            times |= {key: start for key, (start, _) in shares}


def _in_order(previous_of: dict[str, str | None]) -> list[str]:
    """A symbolic subdivision is a chain, whatever order the file lists it in."""
    after = {previous: key for key, previous in previous_of.items()}
    order: list[str] = []
    while (key := after.pop(order[-1] if order else None, None)) is not None:
        order.append(key)
    return order if len(order) == len(previous_of) else list(previous_of)


def _share_out(span: Span, keys: list[str]) -> Iterator[tuple[str, Span]]:
    step = (span[1] - span[0]) / len(keys)
    for at, key in enumerate(keys):
        yield key, (span[0] + at * step, span[0] + (at + 1) * step)


def _link(media: dict[str, str]) -> Link:
    urls = [url for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL") if (url := media.get(key))]
    sound = media.get("MIME_TYPE", "").startswith("audio") or any(map(_SOUND.search, urls))
    return Link(urls, float(media.get("TIME_ORIGIN") or 0) / 1000, sound)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()
