"""A result as ELAN tiers, and as a file of its own in EAF 2.8."""

import mimetypes
import os
import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import PurePath
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from signgloss.formats.elan.document import Annotation, tier_digest
from signgloss.formats.timeline import UNWRITABLE, TimedSentence, provenance, sentences, writable
from signgloss.results import Result

SENTENCE_TIER, GLOSS_TIER, ALTERNATIVE_TIER = "Sentences", "Glosses", "Alternative"
MADE_BY, DIGESTS = "signgloss", "signgloss.digests"
"""Properties in a file's header: the model, and a digest of each tier as it was written."""
LAST_ID = "lastUsedAnnotationId"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'

_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv2.8.xsd",
}
_ONE_TO_ONE = "Symbolic_Association"


def as_eaf(result: Result, video: PurePath, folder: PurePath | None) -> str:
    tiers = Tiers(result)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="", DATE=now, FORMAT="2.8", VERSION="2.8")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    header.append(media_descriptor(video, folder))
    SubElement(header, "PROPERTY", NAME=MADE_BY).text = provenance(result)
    SubElement(header, "PROPERTY", NAME=DIGESTS).text = " ".join(tiers.digests())
    SubElement(header, "PROPERTY", NAME=LAST_ID).text = str(tiers.last_id)
    root.extend(tiers.elements())
    indent(root)
    return f"{DECLARATION}{tostring(root, 'unicode')}\n"


class Tiers:
    """Glosses are not children of sentences, so an annotator can move either past the other.

    In someone else's file, names begin with `prefix`, ids are numbered on from `last_id`, and the
    timeline starts `origin` seconds into the video.
    """

    def __init__(
        self, result: Result, prefix: str = "", last_id: int = 0, origin: float = 0
    ) -> None:
        self.last_id = self._last_slot = last_id
        self._prefix, self._origin = prefix, round(1000 * origin)
        self._slots: dict[str, int] = {}
        self._spans: dict[str, tuple[float, float]] = {}
        self._written: dict[str, list[Annotation]] = defaultdict(list)
        self._tiers = {
            name: Element("TIER", TIER_ID=prefix + name, LINGUISTIC_TYPE_REF=f"{prefix}timed")
            for name in (SENTENCE_TIER, GLOSS_TIER)
        }
        for sentence in sentences(result):
            self._write(sentence)

    def digests(self) -> list[str]:
        return [tier_digest(annotations) for annotations in self._written.values()]

    def elements(self) -> list[Element]:
        order = Element("TIME_ORDER")
        for slot, time in sorted(self._slots.items(), key=lambda item: item[1]):
            SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
        note = {"LINGUISTIC_TYPE_ID": f"{self._prefix}note", "CONSTRAINTS": _ONE_TO_ONE}
        timed = {"LINGUISTIC_TYPE_ID": f"{self._prefix}timed"}
        return [
            order,
            *self._tiers.values(),
            Element("LINGUISTIC_TYPE", timed, TIME_ALIGNABLE="true"),
            Element("LINGUISTIC_TYPE", note, TIME_ALIGNABLE="false"),
            Element("CONSTRAINT", STEREOTYPE=_ONE_TO_ONE, DESCRIPTION="One for each parent"),
        ]

    def _write(self, timed: TimedSentence) -> None:
        signs, ranked, doubt, start, end = timed
        text = " ".join(sign.gloss for sign in signs)
        sentence = self._timed(SENTENCE_TIER, start, end, text)
        for sign in signs:
            gloss = self._timed(GLOSS_TIER, sign.start, sign.end, sign.gloss)
            sure = f"{sign.confidence:.0%}{', uncertain' * sign.uncertain}"
            self._note("Gloss confidence", GLOSS_TIER, gloss, sure)
        best, *others = ranked.candidates
        confidence = f"{best.confidence:.0%}, {doubt}" if doubt else f"{best.confidence:.0%}"
        self._note("Confidence", SENTENCE_TIER, sentence, confidence)
        for rank, other in enumerate(others, 1):
            tier = f"{ALTERNATIVE_TIER} {rank}"
            self._note(tier, SENTENCE_TIER, sentence, other.text or "(no signing)")

    def _timed(self, tier: str, start: int, end: int, text: str) -> str:
        start, end = start - self._origin, end - self._origin
        # With slots of its own, an annotation moves without dragging its neighbour along.
        self._last_slot += 2
        first, last = f"ts{self._last_slot - 1}", f"ts{self._last_slot}"
        self._slots |= {first: start, last: end}
        slots = {"TIME_SLOT_REF1": first, "TIME_SLOT_REF2": last}
        return self._add(tier, "ALIGNABLE_ANNOTATION", slots, (start / 1000, end / 1000), text)

    def _note(self, tier: str, parent: str, about: str, text: str) -> None:
        names = {"TIER_ID": tier, "LINGUISTIC_TYPE_REF": "note", "PARENT_REF": parent}
        empty = Element("TIER", {key: self._prefix + name for key, name in names.items()})
        self._tiers.setdefault(tier, empty)
        self._add(tier, "REF_ANNOTATION", {"ANNOTATION_REF": about}, self._spans[about], text)

    def _add(
        self, tier: str, kind: str, place: dict[str, str], span: tuple[float, float], text: str
    ) -> str:
        self.last_id += 1
        key = f"a{self.last_id}"
        holder = SubElement(self._tiers[tier], "ANNOTATION")
        annotation = SubElement(holder, kind, place, ANNOTATION_ID=key)
        SubElement(annotation, "ANNOTATION_VALUE").text = writable(text)
        self._spans[key] = span
        self._written[tier].append(Annotation(*span, writable(text)))
        return key


def media_descriptor(video: PurePath, folder: PurePath | None) -> Element:
    link = Element(
        "MEDIA_DESCRIPTOR",
        MEDIA_URL=f"file:///{_url(video).lstrip('/')}",
        MIME_TYPE=mimetypes.guess_type(f"video{video.suffix}")[0] or "video/*",
    )
    # No relative path leads to another drive.
    if folder is None or folder.drive == video.drive:
        link.set("RELATIVE_MEDIA_URL", relative_url(video, folder or video.parent))
    return link


def relative_url(path: PurePath, folder: PurePath) -> str:
    way = _url(PurePath(os.path.relpath(path, folder)))
    return way if way.startswith("../") else f"./{way}"


def _url(path: PurePath) -> str:
    """ELAN leaves spaces and accents as they are, so only what would spoil a URL is escaped."""
    return re.sub(
        rf"[%#?\[\]\\{UNWRITABLE}]", lambda found: quote(os.fsencode(found[0])), path.as_posix()
    )
