"""Refining the visual encoder on clips that a forced alignment has labelled (section 4.2)."""

import math
import random
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from signgloss.model.decoder import BLANK
from signgloss.training.alignment import Alignment
from signgloss.training.loop import Objective
from signgloss.training.pseudo import Piece
from signgloss.training.trainer import Trainer


class RefineObjective(Objective):
    """A clip of one frame trains the frame encoder; a longer one trains the convolutions too."""

    def __init__(self, trainer: Trainer, alignment: Alignment) -> None:
        super().__init__()
        data, network, recipe = trainer.data, trainer.network, trainer.recipe
        self._trainer, self._clip_frames = trainer, recipe.refine.clip_frames
        self._pieces = [piece for pieces in alignment.values() for piece in pieces]
        self._scenes = [Piece(scene.video, range(scene.frames), ()) for scene in data.scenes]
        self._lengths = {clip.video: clip.frames for clip in data.train + data.scenes}
        self.spatial = network.spatial
        if self._clip_frames > 1:
            self.standardise = network.sequence.standardise
            self.temporal = network.sequence.temporal
        features = recipe.model.width if self._clip_frames > 1 else network.spatial.features
        self.head = nn.Linear(features, 1 + len(data.vocabulary) * recipe.refine.phases)

    def draw_epoch(self, rng: random.Random) -> list[Piece]:
        """As many frames as the corpus has."""
        lengths = [len(piece.frames) for piece in self._pieces]
        count = math.ceil(sum(lengths) / self._clip_frames)
        empty = int(count * self._trainer.recipe.augment.empty)
        drawn = rng.choices(self._pieces, lengths, k=count - empty)
        return rng.sample(drawn + rng.choices(self._scenes, k=empty), count)

    def load(self, item: Piece, rng: random.Random) -> tuple[Tensor, int]:
        # More often from the segment's middle, where the alignment is surest.
        middle = int(rng.triangular(item.frames[0], item.frames[-1] + 1))
        first, last = middle - self._clip_frames // 2, self._lengths[item.video] - 1
        frames = [min(max(0, first + at), last) for at in range(self._clip_frames)]
        # One class a gloss would teach the encoder to forget the movement within a sign.
        phases = self._trainer.recipe.refine.phases
        phase = min(phases - 1, (middle - item.frames[0]) * phases // len(item.frames))
        label = item.labels[0] * phases - phase if item.labels else BLANK
        return self._trainer.data.frames.read(item.video, frames), label

    def forward(self, examples: Sequence[tuple[Tensor, int]]) -> dict[str, Tensor]:
        trainer = self._trainer
        clips, labels = zip(*examples, strict=True)
        if self._clip_frames == 1:
            features = trainer.encode(trainer.augment(torch.cat(clips), each=True))
        else:
            frames = trainer.encode(torch.cat([trainer.augment(clip) for clip in clips]))
            by_clip = self.standardise(frames).unflatten(0, (len(clips), self._clip_frames))
            features = self.temporal(by_clip, None)[0].mean(1)
        loss = nn.functional.cross_entropy(
            self.head(features),
            torch.tensor(labels, device=trainer.device),
            label_smoothing=trainer.recipe.refine.label_smoothing,
        )
        return {"loss": loss}
