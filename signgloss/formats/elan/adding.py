"""A copy of someone's ELAN file, with a result's tiers added.

It is edited as a DOM, which keeps the comments, namespaces and elements that we know nothing of.
"""

import heapq
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any
from xml.dom import minidom
from xml.etree.ElementTree import Element, indent, tostring

from signgloss.errors import CorpusError
from signgloss.formats.elan.document import Document, Media, tier_digest
from signgloss.formats.elan.writing import (
    DECLARATION,
    LAST_ID,
    Tiers,
    media_descriptor,
    relative_url,
)
from signgloss.formats.timeline import provenance
from signgloss.results import Result

ADDED = r"signgloss(?:-\d+)? "
"""How the names of added tiers, types and properties begin. Each addition has its own number."""
ADDED_DIGESTS = "digests"

# The schema's order of the children of the root and of the header, as far as we add any.
_ORDER = (
    *("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE"),
    *("CONSTRAINT", "MEDIA_DESCRIPTOR", "LINKED_FILE_DESCRIPTOR", "PROPERTY"),
)
_STEP = "    "
_NUMBERED = re.compile(r"(?:a|ts)([0-9]{1,18})")


def with_tiers(document: Document, media: Media, result: Result, folder: Path) -> str:
    """`folder` is where the copy will lie, and is absolute."""
    dom = minidom.parseString(document.content)
    root, everything = dom.documentElement, dom.getElementsByTagName("*")
    values = {value for each in everything for _, value in each.attributes.items()}
    prefix = free_prefix(document)
    # ELAN numbers new annotations on from this property, which may be ahead of those that remain.
    ids = map(_NUMBERED.fullmatch, [*values, f"a{document.properties.get(LAST_ID, '').strip()}"])
    tiers = Tiers(result, prefix, max((int(n[1]) for n in ids if n), default=0), media.origin)

    header = _only(root, "HEADER")
    _relink(header, document, media, folder)
    # A tier that is just like one of the file's own would make that pass for unedited output.
    theirs = _digests(document)
    digests = " ".join(each for each in tiers.digests() if each not in theirs)
    _set_property(header, f"{prefix}model", provenance(result))
    _set_property(header, f"{prefix}{ADDED_DIGESTS}", digests)
    _set_property(header, LAST_ID, str(tiers.last_id))

    slots, *rest = tiers.elements()
    _merge_slots(_only(root, "TIME_ORDER"), slots)
    stereotypes = {each.getAttribute("STEREOTYPE") for each in _children(root, "CONSTRAINT")}
    for element in rest:
        if element.get("STEREOTYPE") not in stereotypes:
            _insert(root, element)
    # A carriage return can only have come from a reference, and would be read as a line feed.
    nodes = (node.toxml().replace("\r", "&#13;") for node in dom.childNodes)
    return DECLARATION + "".join(f"{node}\n" for node in nodes)


def free_prefix(document: Document) -> str:
    names = [*document.tiers, *document.types, *document.properties]
    prefixes = (f"signgloss-{number} " if number > 1 else "signgloss " for number in count(1))
    return next(each for each in prefixes if not any(name.startswith(each) for name in names))


def _digests(document: Document) -> set[str]:
    digests = set()
    for tier in document.tiers:
        with suppress(CorpusError):
            digests.add(tier_digest(document.annotations(tier)))
    return digests


def _relink(header: Any, document: Document, media: Media, folder: Path) -> None:
    """Relative links lead from the copy to the same files, and to where the video was found."""
    home, links = document.path.parent.resolve(), _children(header, "MEDIA_DESCRIPTOR")
    if home != folder and home.drive == folder.drive:
        way_home = relative_url(home, folder)
        for each in [*links, *_children(header, "LINKED_FILE_DESCRIPTOR")]:
            for name in ("RELATIVE_MEDIA_URL", "RELATIVE_LINK_URL"):
                if url := re.sub(r"^file:/*(?=\.)", "", each.getAttribute(name).replace("\\", "/")):
                    each.setAttribute(name, _joined(way_home, url))
    found = media_descriptor(media.path.parent.resolve() / media.path.name, folder)
    if media.link not in document.links:
        _insert(header, found)
    elif url := found.get("RELATIVE_MEDIA_URL", ""):
        links[document.links.index(media.link)].setAttribute("RELATIVE_MEDIA_URL", url)


def _joined(way: str, url: str) -> str:
    if re.match(r"/|\w+:", url):
        return url
    joined = posixpath.normpath(f"{way}/{url}")
    return joined if joined.startswith("../") else f"./{joined}"


def _set_property(header: Any, name: str, text: str) -> None:
    for each in _children(header, "PROPERTY"):
        if each.getAttribute("NAME") == name:
            each.childNodes[:] = [header.ownerDocument.createTextNode(text)]
            return
    (element := Element("PROPERTY", NAME=name)).text = text
    _insert(header, element)


def _merge_slots(order: Any, ours: Element) -> None:
    """In order of time. Theirs keep their own order, which is what places a slot with no time."""

    def time(nodes: Sequence[Any]) -> float:
        last = nodes[-1]
        return float(last.getAttribute("TIME_VALUE") or 0) if _tag(last) else 0

    # Each slot moves together with the white space and comments before it.
    theirs: list[list[Any]] = [[]]
    for node in order.childNodes:
        theirs[-1].append(node)
        if _tag(node):
            theirs.append([])
    after = theirs.pop()
    merged = heapq.merge(theirs, [_nodes(order, slot) for slot in ours], key=time)
    order.childNodes[:] = [*(node for nodes in merged for node in nodes), *after]


def _insert(parent: Any, element: Element) -> None:
    """After the last child that the schema puts before it, or that is of its kind."""
    earlier = _ORDER[: _ORDER.index(element.tag) + 1]
    places = (at for at, node in enumerate(parent.childNodes, 1) if _tag(node) in earlier)
    at = max(places, default=0)
    parent.childNodes[at:at] = _nodes(parent, element)


def _nodes(parent: Any, element: Element) -> list[Any]:
    """On a line of its own, indented as ELAN does."""
    dom = parent.ownerDocument
    level = 1 if parent is dom.documentElement else 2
    indent(element, _STEP, level)
    node = minidom.parseString(tostring(element)).documentElement
    return [dom.createTextNode(f"\n{_STEP * level}"), dom.importNode(node, deep=True)]


def _only(root: Any, tag: str) -> Any:
    if not _children(root, tag):
        _insert(root, Element(tag))
    return _children(root, tag)[0]


def _children(parent: Any, tag: str) -> list[Any]:
    return [node for node in parent.childNodes if _tag(node) == tag]


def _tag(node: Any) -> str:
    return node.localName if node.nodeType == node.ELEMENT_NODE else ""
