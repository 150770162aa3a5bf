"""A corpus made ready for training: checked, numbered and cached."""

import random
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch
from rich.progress import Progress

from signgloss.corpus.manifest import Sentence, read_manifest
from signgloss.model.cores import usable_cores
from signgloss.model.decoder import Labels
from signgloss.model.errors import CorpusError, OptionError, VideoError
from signgloss.model.timing import fewest_frames
from signgloss.model.video import InputSpec, read_pictures
from signgloss.training.cache import FrameCache
from signgloss.training.recipe import Architecture
from signgloss.training.scenes import SCENE_FRAMES, draw_scene
from signgloss.training.survey import survey

_MOST_SCENES = 400


@dataclass(frozen=True)
class Clip:
    key: str
    """Its name in the caches."""
    frames: int
    glosses: tuple[str, ...] = ()
    signer: str = ""
    scene: bool = False
    """An empty scene that we drew: a few takes of one picture."""


class Dataset:
    """Reads every video once, and refuses the corpus with a list of all that is wrong."""

    def __init__(
        self, corpus: Path, architecture: Architecture, cache: Path, progress: Progress
    ) -> None:
        train, dev = read_manifest(corpus / "train.csv"), read_manifest(corpus / "dev.csv")
        self.vocabulary = sorted({gloss for sentence in train for gloss in sentence.glosses})
        if not self.vocabulary:
            raise CorpusError(f"{corpus / 'train.csv'} has no glosses to learn")
        self._classes = {gloss: index for index, gloss in enumerate(self.vocabulary, 1)}
        self.spec: InputSpec = survey(train, architecture)
        self.frames = FrameCache(cache / "frames")

        jobs = [(f"train-{at}", sentence, True) for at, sentence in enumerate(train)]
        jobs += [(f"dev-{at}", sentence, False) for at, sentence in enumerate(dev)]
        with ThreadPoolExecutor(usable_cores()) as pool:
            outcomes = pool.map(lambda job: self._cache(*job), jobs)
            read = list(progress.track(outcomes, len(jobs), description="reading video"))
        if problems := [outcome for outcome in read if isinstance(outcome, str)]:
            raise CorpusError("\n".join(problems))
        clips = [outcome for outcome in read if isinstance(outcome, Clip)]
        self.train, self.dev = clips[: len(train)], clips[len(train) :]
        self.scenes = self._draw_scenes(min(_MOST_SCENES, 2 * len(train)))

    @property
    def classes(self) -> int:
        return len(self.vocabulary) + 1

    @property
    def gloss_frames(self) -> float:
        signed = [clip for clip in self.train if clip.glosses]
        return sum(clip.frames for clip in signed) / sum(len(clip.glosses) for clip in signed)

    def labels(self, clip: Clip) -> Labels:
        return tuple(self._classes[gloss] for gloss in clip.glosses)

    def glosses(self, labels: Labels) -> list[str]:
        return [self.vocabulary[label - 1] for label in labels]

    def _cache(self, key: str, sentence: Sentence, trained_on: bool) -> Clip | str:
        try:
            pictures = read_pictures(sentence.video, self.spec, sentence.excerpt)
            frames = self.frames.write(key, (torch.from_numpy(each.copy()) for each in pictures))
        except (VideoError, OptionError) as error:
            return sentence.blame(error)
        if trained_on and frames < (needed := fewest_frames(sentence.glosses)):
            return sentence.blame(
                f"its glosses need {needed} frames, and it has {frames} at {self.spec.fps:g} fps; "
                "correct the label or raise model.fps"
            )
        return Clip(key, frames, sentence.glosses, sentence.signer)

    def _draw_scenes(self, count: int) -> list[Clip]:
        by_signer = defaultdict(list)
        for clip in self.train:
            by_signer[clip.signer].append(clip)
        scenes = [Clip(f"scene-{at}", SCENE_FRAMES, scene=True) for at in range(count)]
        for scene in scenes:
            footage = self._footage(by_signer[random.choice(self.train).signer])
            self.frames.write(scene.key, draw_scene(footage))
        return scenes

    def _footage(self, clips: Sequence[Clip]) -> torch.Tensor:
        return torch.cat(
            [
                self.frames.read(clip.key, random.choices(range(clip.frames), k=4))
                for clip in random.choices(clips, k=6)
            ]
        )
