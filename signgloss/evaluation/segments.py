"""Sharing a recording's hypothesis among the reference's segments of it, as sclite does."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from signgloss.errors import CorpusError, listed
from signgloss.evaluation.transcript import Span, Transcript


def divide(heard: Transcript, references: Mapping[int, Transcript]) -> dict[int, Transcript]:
    """Each reference's share, by its place. The references are those that `heard` is named like."""
    if not heard.candidates:
        return dict.fromkeys(references, heard)
    references = _on_its_channel(heard, references)
    spans = {place: said.span for place, said in references.items() if said.span}
    if len(spans) < 2:
        return dict.fromkeys(references, heard)
    if heard.times:
        return _by_midpoint(heard, spans)
    same = [place for place, span in spans.items() if span == heard.span]
    if len(same) != 1:
        raise CorpusError(
            f"{heard.origin}: the reference divides {heard.name} into {len(spans)} segments, so "
            "the hypothesis must be CTM (recognize --format ctm), or STM with the same times"
        )
    return dict.fromkeys(same, heard)


def _on_its_channel(
    heard: Transcript, references: Mapping[int, Transcript]
) -> Mapping[int, Transcript]:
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


def _by_midpoint(heard: Transcript, spans: Mapping[int, Span]) -> dict[int, Transcript]:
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
