"""Choosing the videos on which accuracy is estimated. Every gloss stays among the others."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from signgloss.corpus.manifest import Sentence
from signgloss.corpus.prepare.clips import take_of

_SHARE = 0.25


class HeldOut(NamedTuple):
    train: list[Sentence]
    dev: list[Sentence]
    signers: list[str]
    """None, if takes were held out."""


def hold_out(videos: Sequence[Sentence], seed: int) -> HeldOut | None:
    """Whole signers where that can be done, and otherwise takes."""
    rng, idle = random.Random(seed), [video for video in videos if not video.glosses]
    signed = [video for video in videos if video.glosses]
    # A video that names no signer may show one who is held out.
    named = [video for video in signed if video.signer]
    if 2 * len(named) > len(signed) and (dev := _some(named, lambda video: video.signer, rng)):
        signers = sorted({video.signer for video in dev})
        return HeldOut([v for v in named if v.signer not in signers] + idle, dev, signers)
    by_glosses = defaultdict(list)
    for video in signed:
        by_glosses[video.glosses if len(video.glosses) == 1 else ()].append(video)
    dev = [video for same in by_glosses.values() for video in _some(same, take_of, rng)]
    takes = set(map(take_of, dev))
    return HeldOut([v for v in videos if take_of(v) not in takes], dev, []) if dev else None


def _some(
    videos: Sequence[Sentence], group_of: Callable[[Sentence], str], rng: random.Random
) -> list[Sentence]:
    """Whole groups, up to about a quarter of the videos."""
    groups = defaultdict(list)
    for video in videos:
        groups[group_of(video)].append(video)
    wanted, every = _SHARE * len(videos), _glosses(videos)
    held: list[Sentence] = []
    # A group of more than that is the last resort.
    shuffled = rng.sample(list(groups), len(groups))
    for name in sorted(shuffled, key=lambda name: len(groups[name]) > wanted):
        group = groups.pop(name)
        nearer = not held or len(held) + len(group) / 2 <= wanted
        if nearer and _glosses(video for rest in groups.values() for video in rest) == every:
            held += group
        else:
            groups[name] = group
    return held


def _glosses(videos: Iterable[Sentence]) -> set[str]:
    return {gloss for video in videos for gloss in video.glosses}
