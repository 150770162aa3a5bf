"""Finding each reference sentence's hypothesis: by id, else by video, else by the video's name."""

import os
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from signgloss.corpus.paths import sentence_folder
from signgloss.errors import CorpusError, listed
from signgloss.evaluation.sides import Side
from signgloss.formats.nist import ctm_id
from signgloss.formats.utterance import Interval, Utterance
from signgloss.options import Excerpt
from signgloss.text import composed

# A kind of name, then the name or the parts of a path.
_Key = tuple[str, ...]


def match(reference: Side, hypothesis: Side) -> list[Utterance | None]:
    """In the reference's order. None where the hypothesis has nothing."""
    index = _Index(reference.utterances)
    matched: dict[int, Utterance] = {}
    unknown = []
    for heard in hypothesis.utterances:
        places = index.places(heard)
        if not places:
            unknown.append(heard.name)
            continue
        shares = _shares(heard, {place: reference.utterances[place] for place in places})
        for place, share in shares.items():
            if (earlier := matched.setdefault(place, share)).candidates != share.candidates:
                raise CorpusError(
                    f"{earlier.origin} and {heard.origin} are different hypotheses for "
                    f"{reference.utterances[place].name}"
                )
    if not matched:
        raise CorpusError(
            f"{reference.path} and {hypothesis.path} have no id in common.\n"
            f"The reference has {listed([said.name for said in reference.utterances], 5)}.\n"
            f"The hypothesis has {listed(unknown, 5)}."
        )
    if unknown:
        raise CorpusError(
            f"{hypothesis.path} has ids that {reference.path} lacks: {listed(unknown)}"
        )
    return [matched.get(place) for place in range(len(reference.utterances))]


class _Index:
    def __init__(self, references: Sequence[Utterance]) -> None:
        self._references = references
        # By excerpt too: one long video can hold thousands of sentences.
        self._places: defaultdict[_Key, dict[Excerpt | None, list[int]]] = defaultdict(dict)
        for place, said in enumerate(references):
            for key in set(_offered(said)):
                self._places[key].setdefault(said.excerpt, []).append(place)

    def places(self, heard: Utterance) -> list[int]:
        """More than one only for a recording's segments, or the very same clip listed again."""
        for key in _sought(heard):
            offered = self._places.get(key, {})
            excerpts = (heard.excerpt, None) if heard.excerpt and key[0] != "id" else offered
            places = sorted(at for excerpt in excerpts for at in offered.get(excerpt, []))
            if heard.id and key[0] not in ("id", "segment", "any case"):
                places = [at for at in places if not self._references[at].id]
            if key[0] in ("stem", "ctm") or (key[0] == "id" and not heard.id):
                places = self._without_namesakes(places, heard)
            found = [self._references[at] for at in places]
            if len({(said.video, said.excerpt) for said in found}) > 1:
                raise CorpusError(
                    f"{heard.origin}: {heard.name} could be any of "
                    f"{listed([f'{said.name} ({said.origin})' for said in found], 3)}; "
                    "give both files ids, or use the results that evaluate saves"
                )
            if places:
                return places
        return []

    def _without_namesakes(self, places: list[int], heard: Utterance) -> list[int]:
        kept = [at for at in places if not _namesakes(self._references[at], heard)]
        if places and not kept:
            said = self._references[places[0]]
            raise CorpusError(
                f"{heard.origin}: {heard.video} is named like {said.video} ({said.origin}), but "
                "is in another folder; if it is the same clip, give both files ids"
            )
        return kept


def _offered(said: Utterance) -> Iterator[_Key]:
    if said.id:
        yield "id", composed(said.id)
    if said.channel:
        yield "any case", said.id.lower()
    if said.span:
        yield "segment", said.id, said.channel, said.signer, str(said.span)
    if said.video:
        yield "file", _real(said.folder / said.video)
        yield "spelt", *_parts(said.video)
        yield from (("ending", *ending) for ending in _endings(said.folder / said.video))
        yield from (("stem", stem) for stem in _stems(said.video))
        for name in map("/".join, _endings(said.folder / said.video)):
            yield from (("ctm", ctm_id(n)) for n in (name, name.removesuffix(said.video.suffix)))


def _sought(heard: Utterance) -> Iterator[_Key]:
    """Surest first. The endings find a corpus that moved, but never take dev/1 for test/1."""
    if heard.span:
        yield "segment", heard.id, heard.channel, heard.signer, str(heard.span)
    if heard.id:
        yield "id", composed(heard.id)
    if heard.channel:
        yield "any case", heard.id.lower()  # As sclite compares them.
    if heard.video:
        yield "file", _real(heard.folder / heard.video)
        yield "ending", *_parts(heard.video)
        yield from (("spelt", *ending) for ending in _endings(heard.folder / heard.video))
    if heard.id:
        yield "stem", composed(heard.id)
        yield "ctm", composed(heard.id)
    elif heard.video:
        yield from (("id", stem) for stem in _stems(heard.video))


def _namesakes(said: Utterance, heard: Utterance) -> bool:
    """dev/1.mp4 is not test/1.mov, even if its id is 1."""
    if not (said.video and heard.video):
        return False
    a, b = _named(said.folder / said.video), _named(heard.folder / heard.video)
    return composed(a.stem) == composed(b.stem) and _folder(a) != _folder(b)


def _folder(video: Path) -> list[str]:
    return _parts(video.absolute())[-2:-1]


def _real(video: Path) -> str:
    try:
        return os.path.realpath(video)
    except ValueError:  # No file here can have this name.
        return str(video)


def _parts(video: Path) -> list[str]:
    return [composed(part) for part in video.parts if part != ".."]


def _endings(video: Path) -> list[list[str]]:
    """Longest first."""
    parts = _parts(video.absolute())
    return [parts[start:] for start in range(len(parts))]


def _named(video: Path) -> Path:
    return folder if (folder := sentence_folder(video)).name else video


def _stems(video: Path) -> list[str]:
    named = _named(video)  # The name of a folder may hold a dot.
    return [composed(name) for name in (named.name, named.stem, video.name)]


def _shares(heard: Utterance, references: Mapping[int, Utterance]) -> dict[int, Utterance]:
    """Each reference's share, by its place. The references are those that `heard` is named like."""
    if not heard.candidates:
        return dict.fromkeys(references, heard)
    references = _on_its_channel(heard, references)
    spans = {place: said.span for place, said in references.items() if said.span}
    if len(spans) < 2:
        return dict.fromkeys(references, heard)
    if heard.times or not (heard.span or any(heard.candidates)):
        return _by_midpoint(heard, spans)
    same = [place for place, span in spans.items() if span == heard.span]
    if len(same) != 1:
        raise CorpusError(
            f"{heard.origin}: the reference divides {heard.name} into {len(spans)} segments, so "
            "the hypothesis must be CTM (recognize --format ctm), ELAN, or STM with the same times"
        )
    return dict.fromkeys(same, heard)


def _on_its_channel(
    heard: Utterance, references: Mapping[int, Utterance]
) -> Mapping[int, Utterance]:
    """A recording's only channel may go by any name."""
    channels = sorted({said.channel for said in references.values()})
    if len(channels) == 1:
        return references
    if heard.channel not in channels:
        raise CorpusError(
            f"{heard.origin}: the reference has {heard.name} on channels {listed(channels)}, "
            "and the hypothesis names none of them"
        )
    return {place: said for place, said in references.items() if said.channel == heard.channel}


def _by_midpoint(heard: Utterance, spans: Mapping[int, Interval]) -> dict[int, Utterance]:
    """A segment takes words until one's midpoint reaches its end. The last takes all the rest."""
    # sclite requires both files to be sorted by their start times.
    timed = zip(heard.times, heard.candidates[0], strict=True)
    waiting = deque(sorted(timed, key=lambda word: word[0].start))
    places = sorted(spans, key=lambda place: spans[place].start)
    shares = {}
    for place in places:
        # sclite keeps an end in single precision, which decides a midpoint that falls on it.
        with np.errstate(over="ignore"):
            end = float(np.float32(spans[place].end))
        words = []
        while waiting and (place == places[-1] or waiting[0][0].midpoint < end):
            words.append(waiting.popleft()[1])
        shares[place] = replace(heard, candidates=(tuple(words),), times=())
    return shares
