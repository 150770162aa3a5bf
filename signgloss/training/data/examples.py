"""What each stage is shown: sentences with their pseudo pairs, or short clips of one gloss.

Loading may run in another process, so it draws from the `rng` that it is given and nothing else.
"""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from signgloss.model.search.beam import BLANK, Labels
from signgloss.model.search.timing import STRIDE, fewest_frames
from signgloss.training.data.alignment import Alignment
from signgloss.training.data.cache import FeatureCache
from signgloss.training.data.dataset import Clip, Dataset
from signgloss.training.data.splicing import Splicer, idle_stretch
from signgloss.training.pseudo import Donors, Piece, frames_of, labels_of, pseudo_pair
from signgloss.training.recipe import Augmentation, CmaStage, RefineStage, SentenceStage

_LONGEST_STILLNESS = 15

type _Item = Clip | Literal["spliced", "empty scene"]


class Example(NamedTuple):
    inputs: Tensor
    """Each frame once, as a picture or a feature, however many videos show it."""
    videos: list[list[int]]
    """The real video, then any pseudo video, as places in `inputs`."""
    labels: list[Labels]


class Sentences:
    """With an alignment, a CMA stage's sentences have pseudo pairs.

    They are read from `features` if the frame encoder is frozen.
    """

    def __init__(
        self,
        data: Dataset,
        how: Augmentation,
        stage: SentenceStage,
        alignment: Alignment,
        features: FeatureCache | None = None,
    ) -> None:
        self._data, self._how, self._stage = data, how, stage
        self._alignment, self._features = alignment, features
        self._donors = Donors(chain.from_iterable(alignment.values()))
        self._splicer = Splicer(data) if data.signs else None

    def draw_epoch(self, rng: random.Random) -> list[_Item]:
        data = self._data
        items: list[_Item] = [clip for clip in data.train if not clip.signing]
        items += ["spliced"] * (data.splicing.sentences if data.splicing and data.signs else 0)
        items += ["empty scene"] * math.ceil(self._how.empty * len(items))
        return rng.sample(items, len(items))

    def load(self, item: _Item, rng: random.Random) -> Example:
        stage, real = self._stage, self._real_video(item, rng)
        stride = rng.randint(1, stage.sparsest) if stage.sparsest > 1 else 1
        real = thin_out(real, stride, rng)
        view = rng.randrange(stage.frozen_views or 1)
        videos, labels = [real], [labels_of(real)]
        if isinstance(stage, CmaStage) and stage.variant != "ctc":

            def donor() -> Piece:
                return thin_out(retime([self._donors.draw(rng)], self._how, rng), stride, rng)[0]

            pseudo = pseudo_pair(real, donor, stage.max_edits, rng)
            if stage.variant != "text":
                videos.append(pseudo)
            if stage.variant != "video":
                labels.append(labels_of(pseudo))
        read = partial(self._features.read, view=view) if self._features else self._data.inputs.read
        front_end = self._data.front_end
        shared = front_end.frames_stand_alone or bool(self._features)
        between = partial(front_end.transition, rng=rng) if self._splicer else None
        return gather(videos, labels, read, between, shared=shared)

    def _real_video(self, clip: _Item, rng: random.Random) -> list[Piece]:
        how, scenes = self._how, self._data.scenes
        if clip == "spliced" and self._splicer:
            return self._splicer.sentence(rng)
        if isinstance(clip, str):
            return [empty_stretch(scenes, rng.choice(self._data.train).frames, rng)]
        if self._splicer and not clip.glosses:  # It may be minutes long.
            return retime([idle_stretch(clip, round(10 * self._data.spec.fps), rng)], how, rng)
        whole = [Piece(clip.video, range(clip.frames), self._data.labels(clip))]
        # People also walk into the picture and out of it.
        before, after = (
            [empty_stretch(scenes, clip.frames // 2, rng)] if rng.random() < how.empty else []
            for _ in range(2)
        )
        pieces = retime(self._alignment.get(clip.video, whole), how, rng)
        if how.still and rng.random() < how.still:
            pieces = self._with_stillness(pieces, rng)
        return [*before, *pieces, *after]

    def _with_stillness(self, pieces: list[Piece], rng: random.Random) -> list[Piece]:
        """The hands stop at either end, or in mid-sign. No gloss is added, however long."""
        places = rng.sample(["start", "within", "end"], rng.randint(1, 3))
        if "within" in places:
            video, frames, labels = pieces[at := rng.randrange(len(pieces))]
            stop = rng.randrange(len(frames))
            held = self._stillness(video, frames[stop], rng).frames
            pieces[at] = Piece(video, [*frames[:stop], *held, *frames[stop:]], labels)
        first, last = pieces[0], pieces[-1]
        before = [self._stillness(first.video, first.frames[0], rng)] if "start" in places else []
        after = [self._stillness(last.video, last.frames[-1], rng)] if "end" in places else []
        return [*before, *pieces, *after]

    def _stillness(self, video: str, frame: int, rng: random.Random) -> Piece:
        seconds = rng.uniform(*rng.choice([(0.5, 3), (0.5, 3), (3, _LONGEST_STILLNESS)]))
        return Piece(video, [frame] * max(2, round(seconds * self._data.spec.fps)), ())


class AlignedClips:
    """A few frames of one gloss or pause, with their class (section 4.2)."""

    def __init__(
        self,
        data: Dataset,
        how: Augmentation,
        stage: RefineStage,
        alignment: Alignment,
        passes: int = 1,
    ) -> None:
        self._passes = passes
        self._inputs, self._empty, self._stage = data.inputs, how.empty, stage
        self._pieces = [piece for pieces in alignment.values() for piece in pieces]
        self._scenes = [Piece(scene.video, range(scene.frames), ()) for scene in data.scenes]
        self._lengths = {clip.video: clip.frames for clip in data.train + data.scenes}

    def draw_epoch(self, rng: random.Random) -> list[Piece]:
        """As many frames as the corpus has, for each pass."""
        lengths = [len(piece.frames) for piece in self._pieces]
        count = math.ceil(self._passes * sum(lengths) / self._stage.clip_frames)
        empty = int(count * self._empty)
        drawn = rng.choices(self._pieces, lengths, k=count - empty)
        return rng.sample(drawn + rng.choices(self._scenes, k=empty), count)

    def load(self, item: Piece, rng: random.Random) -> tuple[Tensor, int]:
        length, phases = self._stage.clip_frames, self._stage.phases
        # More often from the segment's middle, where the alignment is surest.
        middle = int(rng.triangular(item.frames[0], item.frames[-1] + 1))
        first, last = middle - length // 2, self._lengths[item.video] - 1
        frames = [min(max(0, first + at), last) for at in range(length)]
        # One class a gloss would teach the encoder to forget the movement within a sign.
        phase = min(phases - 1, (middle - item.frames[0]) * phases // len(item.frames))
        label = item.labels[0] * phases - phase if item.labels else BLANK
        return self._inputs.read(item.video, frames), label


def retime(pieces: Sequence[Piece], how: Augmentation, rng: random.Random) -> list[Piece]:
    """One change of speed, then dropped frames. Each gloss keeps a frame, and CTC enough steps."""
    owners = [(at, frame) for at, piece in enumerate(pieces) for frame in piece.frames]
    # Standardising features needs two frames, even in a batch of one.
    fewest = max(2, fewest_frames(labels_of(pieces)))
    stretched = max(fewest, round(len(owners) * (1 + rng.uniform(-how.stretch, how.stretch))))
    kept: list[list[int]] = [[] for _ in pieces]
    count = max(fewest, round(stretched * (1 - how.drop)))
    for place in sorted(rng.sample(range(stretched), count)):
        at, frame = owners[place * len(owners) // stretched]
        kept[at].append(frame)
    return [
        piece._replace(frames=frames or [rng.choice(piece.frames)])
        for piece, frames in zip(pieces, kept, strict=True)
        if frames or piece.labels
    ]


def thin_out(pieces: Sequence[Piece], stride: int, rng: random.Random) -> list[Piece]:
    """As serving does when it skips frames: one in `stride` stands in for its neighbours."""

    def held(frames: Sequence[int]) -> list[int]:
        phase = rng.randrange(stride)
        middles = (at - (at + phase) % stride + stride // 2 for at in range(len(frames)))
        return [frames[min(max(0, at), len(frames) - 1)] for at in middles]

    return [piece._replace(frames=held(piece.frames)) if stride > 1 else piece for piece in pieces]


def empty_stretch(scenes: Sequence[Clip], longest: int, rng: random.Random) -> Piece:
    scene, length = rng.choice(scenes), rng.randint(2, max(2, longest))
    return Piece(scene.video, rng.choices(range(scene.frames), k=length), ())


def gather(
    videos: Sequence[Sequence[Piece]],
    labels: list[Labels],
    read: Callable[[str, list[int]], Tensor],
    between: Callable[[Tensor, Tensor, bool], Tensor] | None = None,
    *,
    shared: bool = True,
) -> Example:
    """Read the frames that `videos` show, and put what `between` gives at each cut.

    If they are `shared`, a frame is encoded once however often it is shown.
    """
    distinct = sorted({frame for pieces in videos for frame in frames_of(pieces)})
    wanted = defaultdict(list)
    for video, frame in distinct:
        wanted[video].append(frame)
    place = {frame: at for at, frame in enumerate(distinct)}
    inputs = [torch.cat([read(video, frames) for video, frames in wanted.items()])]
    shown: list[list[int]] = []
    count = len(distinct)
    for pieces in videos:
        places: list[int] = []
        for last, piece in zip([None, *pieces], pieces, strict=False):
            own = [place[piece.video, frame] for frame in piece.frames]
            if between and last and not _goes_on(last, piece):
                repeat = bool(piece.labels) and piece.labels == last.labels
                inputs.append(between(inputs[0][places[-1]], inputs[0][own[0]], repeat))
                places += range(count, count := count + len(inputs[-1]))
            places += own
        shown.append(places)
    if shared:
        return Example(torch.cat(inputs), shown, labels)
    ends = pairwise(accumulate(map(len, shown), initial=0))
    return Example(
        torch.cat(inputs)[torch.tensor([*chain(*shown)])],
        [[*range(*each)] for each in ends],
        labels,
    )


def _goes_on(last: Piece, piece: Piece) -> bool:
    """Allowing for the frames that a change of speed drops."""
    return last.video == piece.video and 0 < piece.frames[0] - last.frames[-1] <= STRIDE
