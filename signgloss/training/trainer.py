"""The paper's stages in order, each put together from its examples and its objective."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from signgloss.evaluation.wer import Counts, count_errors
from signgloss.files import exists
from signgloss.model.folder import checksum
from signgloss.model.search.beam import Merging, beam_search
from signgloss.progress import say, track
from signgloss.training.data.alignment import Alignment, align_corpus
from signgloss.training.data.cache import FeatureCache
from signgloss.training.data.dataset import Clip, Dataset
from signgloss.training.data.examples import AlignedClips, Sentences
from signgloss.training.encoding import encode, encode_views
from signgloss.training.network import Network
from signgloss.training.recipe import Recipe, SentenceStage
from signgloss.training.repeats import should_merge
from signgloss.training.runner.checkpoints import Checkpoints
from signgloss.training.runner.loop import DevScore, Loop
from signgloss.training.runner.processes import Processes
from signgloss.training.runner.run import Run, serialised
from signgloss.training.runner.sharing import Cache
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
    cache: Cache
    most_frames: int
    """How many frames' activations fit in memory."""

    def run_stage(self, name: str) -> None:
        """Train it, unless this run or one that shares its cache already has."""
        checkpoints, state = self.checkpoints, self.checkpoints.state
        if name in state.finished:
            return None
        if self.cache.shared and not state.epochs_of(name):
            state.keys[name] = self._key(name)
        if not (self.cache.shared and name in state.keys):
            return self._train(name)
        with self.cache.entry("stages", state.keys[name]) as folder:
            shared = Run(folder)
            if all(self.processes.gather(exists(shared.checkpoint))):
                say(f"{name}: taken from the cache")
                checkpoints.take_over(name, shared)
            else:
                self._train(name)
                checkpoints.hand_over(name, shared)
        return self.processes.wait()

    def _key(self, name: str) -> str:
        """The weights that a stage starts from stand for all the stages before it."""
        recipe, kind = self.recipe, name.partition(" ")[0]
        settings = recipe.model_dump(include={"seed", "model", "augment", "auxiliary", kind})
        passes = self._passes if kind == "refine" else None
        weights = checksum(serialised(self.network))
        return self.cache.key(name, settings, passes, self.max_steps, weights)

    def _train(self, name: str) -> None:
        if name == "warmup":
            return self._train_on_sentences(name, self.recipe.warmup, {})
        stored = self.checkpoints.run.alignment(name)
        alignment = align_corpus(self.network, self.data, self.processes, stored)
        if name.startswith("refine"):
            return self._refine(name, alignment)
        return self._train_on_sentences(name, self.recipe.cma, alignment)

    def encode(self, videos: Sequence[Tensor]) -> Tensor:
        inputs = self.data.front_end.augment(videos, self.recipe.augment)
        parts = math.ceil(len(inputs) / self.most_frames)
        if self.processes.synchronise_norms:
            # Each batch norm waits for every process, so all must run it equally often.
            parts = max(self.processes.gather(parts))
        return encode(self.network.spatial, inputs, parts)

    @property
    def _passes(self) -> int:
        """Where the frame encoder learns nowhere else, a clip counts as often as it is spliced."""
        return self.data.showings if self.recipe.cma.frozen_views else 1

    def _refine(self, name: str, alignment: Alignment) -> None:
        recipe, stage = self.recipe, self.recipe.refine
        seeded(recipe.seed, name)
        examples = AlignedClips(self.data, recipe.augment, stage, alignment, self._passes)
        objective = RefineObjective(self.network, self.encode, stage)
        loop = Loop(name, stage, objective, self.checkpoints, self.processes)
        loop.run(examples, recipe.seed, self.max_steps)

    def _train_on_sentences(self, name: str, stage: SentenceStage, alignment: Alignment) -> None:
        recipe, data = self.recipe, self.data
        views = stage.frozen_views * data.showings
        stage = stage.model_copy(update={"frozen_views": views})
        features = self._encode_corpus(name, views) if views else None
        examples = Sentences(data, recipe.augment, stage, alignment, features)
        objective = SentenceObjective(self.network, self.encode, stage, recipe.auxiliary)
        score_dev = partial(self._score_dev, features) if data.dev else None
        loop = Loop(name, stage, objective, self.checkpoints, self.processes)
        loop.run(examples, recipe.seed, self.max_steps, score_dev)

    def _score_dev(self, cached: FeatureCache | None) -> DevScore:
        data = self.data
        pairs = self.processes.divide(data.dev, partial(self._score, cached))
        kept, merged = (sum(each, Counts()) for each in zip(*pairs, strict=True))
        labels = ([clip.glosses for clip in split] for split in (data.train, data.dev))
        merges = not data.splicing and should_merge(kept, merged, *labels)
        return DevScore(merged if merges else kept, merges)

    @torch.no_grad()
    def _score(self, cached: FeatureCache | None, clips: Sequence[Clip]) -> Iterator[list[Counts]]:
        """Each clip's errors with its repeats, and with equal neighbours merged."""
        data, network = self.data, self.network
        if cached:
            features = (cached.read(clip.video, range(clip.frames)) for clip in clips)
        else:
            features = (
                encode_views(network.spatial, data.front_end, inputs)[0]
                for _, inputs in data.whole(clips)
            )
        for clip, own in zip(clips, features, strict=True):
            log_probs = network.sequence.alone(own.to(self.processes.device)).cpu().numpy()
            found = (beam_search(log_probs, merging=each)[0] for each in (None, Merging()))
            yield [count_errors(clip.glosses, data.glosses(b.labels), data.protocol) for b in found]

    def _encode_corpus(self, name: str, views: int) -> FeatureCache:
        data, processes, spatial = self.data, self.processes, self.network.spatial
        recipe, weights = self.recipe, checksum(serialised(spatial))
        key = self.cache.key(name, views, recipe.seed, recipe.model, recipe.augment, weights)
        counts = dict.fromkeys(data.train + data.scenes, views) | dict.fromkeys(data.dev, 1)
        with self.cache.entry("features", key) as folder:
            cache = FeatureCache(folder)
            own = [clip for clip in processes.share([*counts]) if not cache.has(clip.video)]
            rows = sum(processes.gather(sum(clip.frames * counts[clip] for clip in own)))
            cache.require_space(2 * spatial.features * rows)
            processes.wait()
            for clip, inputs in track(data.whole(own), "encoding frames", len(own)):
                seeded(recipe.seed, name, clip.video)
                changes = [recipe.augment] * (counts[clip] - 1)
                cache.write(clip.video, encode_views(spatial, data.front_end, inputs, changes))
            processes.wait()
        return cache
