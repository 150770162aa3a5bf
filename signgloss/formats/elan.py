"""ELAN's .eaf files: reading their tiers as timed annotations, and writing a result in 2.8."""

import hashlib
import math
import mimetypes
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from signgloss.errors import CorpusError
from signgloss.formats.timeline import UNWRITABLE, provenance, sentences, writable
from signgloss.results import Result
from signgloss.text import as_shown

SENTENCE_TIER, GLOSS_TIER, ALTERNATIVE_TIER = "Sentences", "Glosses", "Alternative"
MADE_BY, DIGESTS = "signgloss", "signgloss.digests"
"""Properties in a file's header: the model, and a digest of each tier as it was written."""

_Times = tuple[float, float]

_SOUND = re.compile(r"\.(wav|mp3|m4a|flac|aiff?)$", re.IGNORECASE)
_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv2.8.xsd",
}
_ONE_TO_ONE = "Symbolic_Association"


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
    """Only what is asked for is read, so nothing else in the file can get it refused."""

    def __init__(self, path: Path) -> None:
        try:
            root = ElementTree.parse(path).getroot()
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
        self.properties = {
            each.get("NAME", ""): each.text or "" for each in root.iterfind("*/{*}PROPERTY")
        }
        self._tiers = {tier.get("TIER_ID", ""): tier for tier in root.iterfind("{*}TIER")}
        self.tiers = list(self._tiers)
        if len(self.tiers) < len(root.findall("{*}TIER")):
            raise CorpusError("two of its tiers have the same name")

    def find_tier(self, name: str) -> str | None:
        if name in self.tiers:
            return name
        alike = [tier for tier in self.tiers if _plain(tier) == _plain(name)]
        return alike[0] if len(alike) == 1 else None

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


def as_eaf(result: Result, video: PurePath, folder: PurePath | None) -> str:
    tiers = _Tiers()
    for signs, ranked, doubt in sentences(result):
        text = " ".join(sign.gloss for sign in signs)
        sentence = tiers.timed(SENTENCE_TIER, signs[0].start, signs[-1].end, text)
        for sign in signs:
            gloss = tiers.timed(GLOSS_TIER, sign.start, sign.end, sign.gloss)
            tiers.note("Gloss confidence", GLOSS_TIER, gloss, f"{sign.confidence:.0%}")
        best, *others = ranked.candidates
        confidence = f"{best.confidence:.0%}, {doubt}" if doubt else f"{best.confidence:.0%}"
        tiers.note("Confidence", SENTENCE_TIER, sentence, confidence)
        for rank, other in enumerate(others, 1):
            tier = f"{ALTERNATIVE_TIER} {rank}"
            tiers.note(tier, SENTENCE_TIER, sentence, other.text or "(no signing)")

    now = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="", DATE=now, FORMAT="2.8", VERSION="2.8")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    header.append(_media_descriptor(video, folder))
    SubElement(header, "PROPERTY", NAME=MADE_BY).text = provenance(result)
    SubElement(header, "PROPERTY", NAME=DIGESTS).text = " ".join(tiers.digests())
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(tiers.count)
    root.extend(tiers.elements())
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


class _Tiers:
    """Glosses are not children of sentences, so an annotator can move either past the other."""

    def __init__(self) -> None:
        self.count = 0
        self._slots: dict[str, int] = {}
        self._spans: dict[str, _Times] = {}
        self._written: dict[str, list[Annotation]] = defaultdict(list)
        self._tiers = {
            name: Element("TIER", TIER_ID=name, LINGUISTIC_TYPE_REF="timed")
            for name in (SENTENCE_TIER, GLOSS_TIER)
        }

    def timed(self, tier: str, start: int, end: int, text: str) -> str:
        # With slots of its own, an annotation moves without dragging its neighbour along.
        first, last = f"ts{len(self._slots) + 1}", f"ts{len(self._slots) + 2}"
        self._slots |= {first: start, last: end}
        slots = {"TIME_SLOT_REF1": first, "TIME_SLOT_REF2": last}
        return self._add(tier, "ALIGNABLE_ANNOTATION", slots, (start / 1000, end / 1000), text)

    def note(self, tier: str, parent: str, about: str, text: str) -> None:
        empty = Element("TIER", TIER_ID=tier, LINGUISTIC_TYPE_REF="note", PARENT_REF=parent)
        self._tiers.setdefault(tier, empty)
        self._add(tier, "REF_ANNOTATION", {"ANNOTATION_REF": about}, self._spans[about], text)

    def digests(self) -> list[str]:
        return [tier_digest(annotations) for annotations in self._written.values()]

    def elements(self) -> list[Element]:
        order = Element("TIME_ORDER")
        for slot, time in sorted(self._slots.items(), key=lambda item: item[1]):
            SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
        note = {"LINGUISTIC_TYPE_ID": "note", "CONSTRAINTS": _ONE_TO_ONE}
        return [
            order,
            *self._tiers.values(),
            Element("LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="timed", TIME_ALIGNABLE="true"),
            Element("LINGUISTIC_TYPE", note, TIME_ALIGNABLE="false"),
            Element("CONSTRAINT", STEREOTYPE=_ONE_TO_ONE, DESCRIPTION="One for each parent"),
        ]

    def _add(self, tier: str, kind: str, place: dict[str, str], span: _Times, text: str) -> str:
        self.count += 1
        key = f"a{self.count}"
        holder = SubElement(self._tiers[tier], "ANNOTATION")
        annotation = SubElement(holder, kind, place, ANNOTATION_ID=key)
        SubElement(annotation, "ANNOTATION_VALUE").text = writable(text)
        self._spans[key] = span
        self._written[tier].append(Annotation(*span, writable(text)))
        return key


def _media_descriptor(video: PurePath, folder: PurePath | None) -> Element:
    link = Element(
        "MEDIA_DESCRIPTOR",
        MEDIA_URL=f"file:///{_url(video).lstrip('/')}",
        MIME_TYPE=mimetypes.guess_type(f"video{video.suffix}")[0] or "video/*",
    )
    # No relative path leads to another drive.
    if folder is None or folder.drive == video.drive:
        way = _url(PurePath(os.path.relpath(video, folder) if folder else video.name))
        link.set("RELATIVE_MEDIA_URL", way if way.startswith("../") else f"./{way}")
    return link


def _url(path: PurePath) -> str:
    """ELAN leaves spaces and accents as they are, so only what would spoil a URL is escaped."""
    return re.sub(
        rf"[%#?\[\]\\{UNWRITABLE}]", lambda found: quote(os.fsencode(found[0])), path.as_posix()
    )
