"""Refining the frame encoder on frames that a forced alignment has labelled (section 4.2)."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from signgloss.model.decoder import BLANK
from signgloss.model.timing import align, widen
from signgloss.training.dataset import Clip
from signgloss.training.trainer import Trainer


class Segment(NamedTuple):
    """The frames of one gloss in one clip."""

    clip: Clip
    label: int
    start: float
    end: float


@torch.no_grad()
def align_corpus(trainer: Trainer) -> list[Segment]:
    data, segments = trainer.data, []
    gloss_frames = data.gloss_frames
    for clip in trainer.progress.track(data.train, description="aligning"):
        (features,) = trainer.views(clip)
        log_probs = trainer.network.sequence.alone(features).cpu().numpy()
        spikes = align(log_probs, data.labels(clip))
        for spike, span in zip(spikes, widen(spikes, clip.frames, gloss_frames), strict=True):
            segments.append(Segment(clip, spike.label, *span))
        if not spikes:
            segments.append(Segment(clip, BLANK, 0, clip.frames))
    return segments


def refine(trainer: Trainer, name: str, segments: list[Segment]) -> None:
    data, stage = trainer.data, trainer.recipe.refine
    head = nn.Linear(trainer.network.spatial.features, data.classes).to(trainer.device)
    scenes = [Segment(scene, BLANK, 0, scene.frames) for scene in data.scenes]
    frames = sum(clip.frames for clip in data.train)

    def epoch() -> list[Segment]:
        empty = math.ceil(frames * trainer.recipe.augment.empty)
        drawn = random.choices(segments, k=frames - empty) + random.choices(scenes, k=empty)
        return random.sample(drawn, len(drawn))

    def loss_of(batch: Sequence[Segment]) -> Tensor:
        pictures = torch.cat([data.frames.read(each.clip.key, [_pick(each)]) for each in batch])
        logits = head(trainer.encode(trainer.augment(pictures, each=True)))
        labels = torch.tensor([each.label for each in batch], device=trainer.device)
        return nn.functional.cross_entropy(logits, labels, label_smoothing=0.1)

    modules = [trainer.network.spatial, head]
    for number, loss in trainer.optimise(name, stage, modules, epoch, loss_of):
        trainer.run.log(stage=name, epoch=number, loss=loss)


def _pick(segment: Segment) -> int:
    """A frame of the segment, more often from its middle, where the alignment is surest."""
    return min(int(random.triangular(segment.start, segment.end)), segment.clip.frames - 1)
