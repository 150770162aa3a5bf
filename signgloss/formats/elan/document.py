"""ELAN's .eaf files: reading their tiers as timed annotations."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from signgloss.errors import CorpusError
from signgloss.text import as_shown

_Times = tuple[float, float]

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


class Media(NamedTuple):
    """The video of a file, where it was found."""

    path: Path
    link: Link
    remark: str
    """Why this file, if there was a choice."""

    @property
    def origin(self) -> float:
        return self.link.origin


class Document:
    """Only what is asked for is read, so nothing else in the file can get it refused."""

    def __init__(self, path: Path) -> None:
        try:
            root = ElementTree.fromstring(content := path.read_bytes())
            if root.tag.rpartition("}")[2] != "ANNOTATION_DOCUMENT":
                raise ValueError(f"it holds <{root.tag}>")
            self.links = [_link(each.attrib) for each in root.iterfind("*/{*}MEDIA_DESCRIPTOR")]
            self._times = {
                slot.get("TIME_SLOT_ID", ""): _milliseconds(time)
                for slot in root.iterfind("*/{*}TIME_SLOT")
                if (time := slot.get("TIME_VALUE"))
            }
        except OSError as error:
            raise CorpusError(f"it cannot be read: {error.strerror}") from None
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise CorpusError(f"it is not a whole ELAN file: {error}") from None
        self.path, self.content = path, content
        self.properties = {
            each.get("NAME", ""): each.text or "" for each in root.iterfind("*/{*}PROPERTY")
        }
        self._tiers = {tier.get("TIER_ID", ""): tier for tier in root.iterfind("{*}TIER")}
        self.types = [t.get("LINGUISTIC_TYPE_ID", "") for t in root.iterfind("{*}LINGUISTIC_TYPE")]
        self.tiers = list(self._tiers)
        if len(self.tiers) < len(root.findall("{*}TIER")):
            raise CorpusError("two of its tiers have the same name")

    def find_tier(self, name: str) -> str | None:
        if name in self.tiers:
            return name
        alike = [tier for tier in self.tiers if _plain(tier) == _plain(name)]
        return alike[0] if len(alike) == 1 else None

    def tier(self, name: str) -> str:
        if (tier := self.find_tier(name)) is None:
            raise CorpusError(self.lacks([name]))
        return tier

    def lacks(self, names: Iterable[str]) -> str:
        present = ", ".join(map(repr, self.tiers))
        return f"it has no tier {' or '.join(map(repr, names))}; its tiers are {present}"

    def participant(self, tier: str) -> str:
        """Empty where the field only repeats a tier's name, as some projects fill it in."""
        name = _plain(self._tiers[tier].get("PARTICIPANT", ""))
        return "" if name.casefold() in {_plain(t).casefold() for t in self.tiers} else name

    def annotations(self, tier: str) -> list[Annotation]:
        found = self._tiers[tier].findall("{*}ANNOTATION/*")
        texts = {_key(each): each.findtext("{*}ANNOTATION_VALUE", "") for each in found}
        if len(texts) < len(found):
            raise CorpusError(f"two annotations on tier {tier!r} have the same id")
        try:
            spans = self._spans(tier, dict(self._times))
        except KeyError, RecursionError:
            raise CorpusError(f"tier {tier!r} refers to a tier that is missing") from None
        if untimed := [text for key, text in texts.items() if key not in spans]:
            raise CorpusError(f"{untimed[0]!r} on tier {tier!r} has no time")
        # The sort is stable, so annotations that start together stay in the file's order.
        timed = [Annotation(spans[k][0] / 1000, spans[k][1] / 1000, t) for k, t in texts.items()]
        return sorted(timed, key=lambda annotation: annotation.start)

    def _spans(self, tier: str, times: dict[str, float]) -> dict[str, _Times]:
        """In milliseconds. Parents go first: a child shares their slots or has only their times."""
        element = self._tiers[tier]
        parent = element.get("PARENT_REF")
        above = self._spans(parent, times) if parent else {}
        slots = {
            _key(each): (each.get("TIME_SLOT_REF1", ""), each.get("TIME_SLOT_REF2", ""))
            for each in element.iterfind("*/{*}ALIGNABLE_ANNOTATION")
        }
        _fill_in(dict(slots.values()), times)
        spans = {
            key: (times[start], times[end])
            for key, (start, end) in slots.items()
            if start in times and end in times
        }
        children: dict[str, dict[str, str | None]] = defaultdict(dict)
        for each in element.iterfind("*/{*}REF_ANNOTATION"):
            previous = each.get("PREVIOUS_ANNOTATION") or None
            children[each.get("ANNOTATION_REF", "")][_key(each)] = previous
        for owner, previous_of in children.items():
            if owner in above:
                spans |= _share_out(above[owner], _in_order(previous_of))
        return spans


def _key(annotation: ElementTree.Element) -> str:
    return annotation.get("ANNOTATION_ID", "")


def _milliseconds(text: str) -> float:
    if not math.isfinite(time := float(text)):
        raise ValueError(f"{text!r} is not a time")
    return time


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


def _share_out(span: _Times, keys: list[str]) -> Iterator[tuple[str, _Times]]:
    step = (span[1] - span[0]) / len(keys)
    for at, key in enumerate(keys):
        yield key, (span[0] + at * step, span[0] + (at + 1) * step)


def _link(media: dict[str, str]) -> Link:
    urls = [url for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL") if (url := media.get(key))]
    sound = media.get("MIME_TYPE", "").startswith("audio") or any(map(_SOUND.search, urls))
    return Link(urls, _milliseconds(media.get("TIME_ORIGIN") or "0") / 1000, sound)


def _plain(name: str) -> str:
    return as_shown(name).strip()


def tier_digest(annotations: Iterable[Annotation]) -> str:
    exact = sorted((round(1000 * a.start), round(1000 * a.end), a.text) for a in annotations)
    return hashlib.sha256(ascii(exact).encode()).hexdigest()[:16]
