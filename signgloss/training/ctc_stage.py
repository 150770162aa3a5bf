"""Training on whole sentences with CTC, and choosing the best epoch on dev."""

import copy
import math
import random
from collections.abc import Sequence

import torch
from torch import Tensor

from signgloss.evaluation.scoring import Counts, count_errors
from signgloss.model.decoder import beam_search
from signgloss.model.timing import fewest_frames
from signgloss.training.augment import augment_time
from signgloss.training.cache import FeatureCache
from signgloss.training.dataset import Clip
from signgloss.training.losses import ctc_loss
from signgloss.training.recipe import CtcStage
from signgloss.training.trainer import Trainer


def train_ctc(trainer: Trainer, name: str, stage: CtcStage) -> None:
    """Leaves the network at the stage's best epoch, which is saved if it is the run's best."""
    network, sentences = trainer.network, _Sentences(trainer, stage)
    trained = network.sequence if stage.frozen_views else network
    best, best_weights = None, trained.state_dict()
    for epoch, loss in trainer.optimise(name, stage, [trained], sentences.epoch, sentences.loss):
        counts = sentences.score_dev()
        trainer.run.log(stage=name, epoch=epoch, loss=loss, dev_wer=counts.wer)
        if best is None or counts.errors <= best.errors:
            best, best_weights = counts, copy.deepcopy(trained.state_dict())
        if counts.errors <= trainer.fewest_errors:
            trainer.fewest_errors = counts.errors
            trainer.run.save_best(network)
    trained.load_state_dict(best_weights)
    trainer.progress.console.print(f"{name}: best dev {best}")


class _Sentences:
    """The stage's examples: pictures, or cached features where the frame encoder is frozen."""

    def __init__(self, trainer: Trainer, stage: CtcStage) -> None:
        self._trainer, self._stage, self._data = trainer, stage, trainer.data
        self._features = FeatureCache(trainer.cache / "features") if stage.frozen_views else None
        if self._features:
            views = dict.fromkeys(self._data.train + self._data.scenes, stage.frozen_views)
            views |= dict.fromkeys(self._data.dev, 1)
            for clip in trainer.progress.track(views, description="encoding frames"):
                self._features.write(clip.key, trainer.views(clip, views[clip]))

    def epoch(self) -> list[Clip]:
        empty = math.ceil(self._trainer.recipe.augment.empty * len(self._data.train))
        clips = self._data.train + random.choices(self._data.scenes, k=empty)
        return random.sample(clips, len(clips))

    def loss(self, clips: Sequence[Clip]) -> Tensor:
        videos = [self._example(clip) for clip in clips]
        inputs = torch.cat(videos).to(self._trainer.device)
        features = inputs if self._features else self._trainer.encode(inputs)
        scores = self._trainer.network.sequence(features, [len(video) for video in videos])
        labels = [self._data.labels(clip) for clip in clips]
        second = ctc_loss(scores.conv_log_probs, scores.steps, labels)
        return ctc_loss(scores.log_probs, scores.steps, labels) + self._stage.conv_ctc * second

    @torch.no_grad()
    def score_dev(self) -> Counts:
        counts = Counts()
        for clip in self._data.dev:
            if self._features:
                features = self._features.read(clip.key, range(clip.frames))
            else:
                (features,) = self._trainer.views(clip)
            log_probs = self._trainer.network.sequence.alone(features.to(self._trainer.device))
            best = beam_search(log_probs.cpu().numpy())[0]
            counts += count_errors(clip.glosses, self._data.glosses(best.labels))
        return counts

    def _example(self, clip: Clip) -> Tensor:
        how = self._trainer.recipe.augment
        if clip.scene:
            return self._empty_stretch(clip, random.choice(self._data.train).frames)
        # Standardising needs two frames, even in a batch of one.
        fewest = max(2, fewest_frames(clip.glosses))
        video = self._read(clip, augment_time(clip.frames, fewest, how).tolist())
        # People also walk into the picture and out of it.
        before, after = (
            [self._empty_stretch(random.choice(self._data.scenes), clip.frames // 2)]
            if random.random() < how.empty
            else []
            for _ in range(2)
        )
        return torch.cat([*before, video, *after])

    def _empty_stretch(self, scene: Clip, longest: int) -> Tensor:
        length = random.randint(2, max(2, longest))
        return self._read(scene, random.choices(range(scene.frames), k=length))

    def _read(self, clip: Clip, frames: list[int]) -> Tensor:
        if self._features:
            return self._features.read(clip.key, frames)
        return self._trainer.augment(self._data.frames.read(clip.key, frames))
