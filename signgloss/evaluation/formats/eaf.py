"""An ELAN file, in format 2.8."""

import mimetypes
import os
import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import PurePath
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from signgloss.corpus.prepare.elan.document import Annotation, Span
from signgloss.corpus.prepare.elan.unedited import (
    ALTERNATIVE_TIER,
    DIGESTS,
    GLOSS_TIER,
    MADE_BY,
    SENTENCE_TIER,
    tier_digest,
)
from signgloss.evaluation.formats.timeline import UNWRITABLE, provenance, sentences, writable
from signgloss.results import Result

__all__ = ["GLOSS_TIER", "SENTENCE_TIER", "as_eaf"]

_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv2.8.xsd",
}
_ONE_TO_ONE = "Symbolic_Association"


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
    header.append(_link(video, folder))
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
        self._spans: dict[str, Span] = {}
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

    def _add(self, tier: str, kind: str, place: dict[str, str], span: Span, text: str) -> str:
        self.count += 1
        key = f"a{self.count}"
        holder = SubElement(self._tiers[tier], "ANNOTATION")
        annotation = SubElement(holder, kind, place, ANNOTATION_ID=key)
        SubElement(annotation, "ANNOTATION_VALUE").text = writable(text)
        self._spans[key] = span
        self._written[tier].append(Annotation(*span, writable(text)))
        return key


def _link(video: PurePath, folder: PurePath | None) -> Element:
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
