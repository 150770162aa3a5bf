"""The paper's stages in order, each put together from its examples and its objective."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from signgloss.evaluation.wer import Counts, count_errors
from signgloss.model.search.beam import beam_search
from signgloss.progress import track
from signgloss.training.data.alignment import Alignment, align_corpus
from signgloss.training.data.cache import FeatureCache
from signgloss.training.data.dataset import Clip, Dataset
from signgloss.training.data.examples import AlignedClips, Sentences
from signgloss.training.encoding import encode_views
from signgloss.training.network import Network
from signgloss.training.recipe import Recipe, SentenceStage
from signgloss.training.runner.checkpoints import Checkpoints
from signgloss.training.runner.loop import Loop
from signgloss.training.runner.processes import Processes
from signgloss.training.seeds import seeded
from signgloss.training.stages import RefineObjective, SentenceObjective


def stages(recipe: Recipe) -> list[str]:
    rounds = range(1, recipe.rounds + 1)
    return ["warmup", *(f"{kind} {number}" for number in rounds for kind in ("refine", "cma"))]


@dataclass
class Trainer:
    recipe: Recipe
    max_steps: int | None
    data: Dataset
    network: Network
    processes: Processes
    checkpoints: Checkpoints
    cache: Path

    def run_stage(self, name: str) -> None:
        finished, (kind, _, number) = self.checkpoints.state.finished, name.partition(" ")
        if name in finished:
            return None
        if self.processes.leads:
            for spent in self.cache.glob("features/*"):
                if spent.name in finished:
                    shutil.rmtree(spent)
        if kind == "warmup":
            return self._train_on_sentences(name, self.recipe.warmup, {})
        stored = self.checkpoints.run.folder / f"alignment-{number}.json"
        alignment = align_corpus(self.network, self.data, self.processes, stored)
        if kind == "refine":
            return self._refine(name, alignment)
        return self._train_on_sentences(name, self.recipe.cma, alignment)

    def _augment(self, videos: Sequence[Tensor]) -> Tensor:
        return self.data.front_end.augment(videos, self.recipe.augment)

    def _refine(self, name: str, alignment: Alignment) -> None:
        recipe, stage = self.recipe, self.recipe.refine
        seeded(recipe.seed, name)
        # Where the frame encoder learns nowhere else, a clip counts as often as it is spliced.
        passes = self.data.showings if recipe.cma.frozen_views else 1
        examples = AlignedClips(self.data, recipe.augment, stage, alignment, passes)
        objective = RefineObjective(self.network, self._augment, stage)
        loop = Loop(name, stage, objective, self.checkpoints, self.processes)
        loop.run(examples, recipe.seed, self.max_steps)

    def _train_on_sentences(self, name: str, stage: SentenceStage, alignment: Alignment) -> None:
        recipe, data = self.recipe, self.data
        views = stage.frozen_views * data.showings
        stage = stage.model_copy(update={"frozen_views": views})
        features = self._encode_corpus(name, views) if views else None
        examples = Sentences(data, recipe.augment, stage, alignment, features)
        objective = SentenceObjective(self.network, self._augment, stage, recipe.auxiliary)

        def score_dev() -> Counts:
            return sum(self.processes.divide(data.dev, partial(self._score, features)), Counts())

        loop = Loop(name, stage, objective, self.checkpoints, self.processes)
        loop.run(examples, recipe.seed, self.max_steps, score_dev if data.dev else None)

    @torch.no_grad()
    def _score(self, cached: FeatureCache | None, clips: Sequence[Clip]) -> Iterator[Counts]:
        data = self.data
        for clip in clips:
            if cached:
                features = cached.read(clip.video, range(clip.frames))
            else:
                (features,) = encode_views(self.network.spatial, data, clip)
            log_probs = self.network.sequence.alone(features.to(self.processes.device))
            best = beam_search(log_probs.cpu().numpy())[0]
            yield count_errors(clip.glosses, data.glosses(best.labels), data.protocol)

    def _encode_corpus(self, name: str, views: int) -> FeatureCache:
        data, processes, spatial = self.data, self.processes, self.network.spatial
        cache = FeatureCache(self.cache / "features" / name)
        jobs = [(clip, views) for clip in data.train + data.scenes]
        jobs += [(clip, 1) for clip in data.dev]
        own = [job for job in processes.share(jobs) if not cache.has(job[0].video)]
        rows = sum(processes.gather(sum(clip.frames * count for clip, count in own)))
        cache.require_space(2 * spatial.features * rows)
        processes.wait()
        for clip, count in track(own, "encoding frames"):
            seeded(self.recipe.seed, name, clip.video)
            cache.write(
                clip.video, encode_views(spatial, data, clip, [self.recipe.augment] * (count - 1))
            )
        processes.wait()
        return cache
