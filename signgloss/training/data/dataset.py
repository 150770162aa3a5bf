"""A corpus made ready for training: checked, numbered and cached."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

import torch

from signgloss.corpus.manifest import Sentence
from signgloss.errors import CorpusError, OptionError, VideoError, listed
from signgloss.evaluation.protocols import normalise
from signgloss.evaluation.wer import gloss_key
from signgloss.machine import read_ahead
from signgloss.model.folder import Footage
from signgloss.model.search.beam import Labels
from signgloss.model.search.timing import fewest_frames
from signgloss.progress import track
from signgloss.training.data.corpus import Corpus
from signgloss.training.data.front_end import FrontEnd
from signgloss.training.data.scenes import SCENE_FRAMES
from signgloss.training.runner.processes import Processes
from signgloss.training.seeds import named_rng, seeded
from signgloss.video import InputSpec

_MOST_SCENES = 400
_UNKNOWN_SIGNS = 600
_SAMPLED_FOR_SIZE = 16
MOST_SPLICED_SIGNS = 5
NO_HAND = "no raised hand was found in it"


@dataclass(frozen=True)
class Clip:
    """A sentence or an empty scene, once it is cached."""

    video: str
    """Its name in the caches."""
    frames: int
    glosses: tuple[str, ...] = ()
    signer: str = ""
    signing: range = range(0)
    """Where its sign is, if sentences are spliced from it."""


@dataclass(frozen=True)
class _Row:
    split: str
    video: str
    sentence: Sentence | str
    """Or what is wrong with the row."""


class Dataset:
    """Reads every video once before the first step, and lists all that is wrong."""

    def __init__(
        self, corpus: Corpus, front_end: FrontEnd, cache: Path, processes: Processes
    ) -> None:
        self.front_end, self.spec, self.inputs = (
            front_end,
            front_end.spec,
            front_end.open_cache(cache),
        )
        self.protocol, self.splicing = corpus.protocol, corpus.splicing
        self._processes = processes
        rows = [
            _Row(split, f"{split}-{at}", sentence)
            for split, sentences in corpus.rows.items()
            for at, sentence in enumerate(sentences)
        ]
        self._check_space([row for row in rows if row.split != "test"])
        clips: dict[str, list[Clip]] = defaultdict(list)
        problems: dict[str, list[str]] = defaultdict(list)
        for row, outcome in zip(rows, processes.divide(rows, self._read_all), strict=True):
            if isinstance(outcome, str):
                problems[row.split].append(outcome)
            else:
                clips[row.split].append(outcome)
        self.train, self.dev, self.left_out = clips["train"], clips["dev"], problems["train"]
        self.signs = [clip for clip in self.train if clip.signing]
        readable = {clip.video for clip in self.train}
        self.left_out_rows = [
            at for at, row in enumerate(rows) if row.split == "train" and row.video not in readable
        ]
        total = len(self.train) + len(self.left_out)
        # A broken clip should not stop a run, but many point to a fault, and a score needs all.
        if problems["dev"] or problems["test"] or len(self.left_out) > most_left_out(total):
            raise CorpusError("\n".join(line for split in corpus.rows for line in problems[split]))

        self.vocabulary = sorted({gloss for clip in self.train for gloss in clip.glosses})
        if not self.vocabulary:
            raise CorpusError(f"{corpus.folder / 'train.csv'} has no glosses to learn")
        said = sorted({gloss for clip in self.dev for gloss in clip.glosses})
        known = {
            gloss_key(w) for gloss in self.vocabulary for w in normalise([gloss], self.protocol)
        }
        self._unknown = [gloss for gloss in said if gloss_key(gloss) not in known]
        self.dev_is_unknown = bool(said) and self._unknown == said
        self._classes = {gloss: index for index, gloss in enumerate(self.vocabulary, 1)}
        self.scenes = self._draw_scenes(min(_MOST_SCENES, 2 * len(self.train)))
        self.unknown_signs = self._make_unknown_signs()

    @property
    def classes(self) -> int:
        return len(self.vocabulary) + 1

    @property
    def showings(self) -> int:
        """About how often an epoch of sentences shows each training video."""
        if not (self.splicing and self.signs):
            return 1
        signs = self.splicing.sentences * (1 + MOST_SPLICED_SIGNS) / 2
        return max(1, round(signs / len(self.train)))

    def footage(self) -> Footage:
        signed = [clip for clip in self.train if clip.glosses]
        frames = sum(len(clip.signing) or clip.frames for clip in signed)
        gloss_frames = frames / sum(len(clip.glosses) for clip in signed)
        spliced = round(MOST_SPLICED_SIGNS * gloss_frames) if self.signs else 0
        longest = max(clip.frames for clip in (signed if self.signs else self.train))
        return Footage(
            input=self.spec, gloss_frames=gloss_frames, sentence_frames=max(spliced, longest)
        )

    def report(self) -> str:
        silent = sum(not clip.glosses for clip in self.train)
        spliced = f"{len(self.signs)} single signs to splice, " if self.signs else ""
        kind = (
            "hands"
            if not isinstance(self.spec, InputSpec)
            else "grey"
            if self.spec.grey
            else "colour"
        )
        summary = (
            f"{len(self.train)} training sentences ({spliced}{silent} with no signing, "
            f"{len(self.left_out)} left out) and {len(self.dev)} dev; "
            f"{len(self.vocabulary)} glosses; {self.spec.fps:g} fps, "
            f"{kind}; {self.protocol} scoring"
        )
        lines = [f"left out: {problem}" for problem in self.left_out]
        if self._unknown:
            lines.append(f"dev has glosses that train lacks: {listed(self._unknown, 5)}")
        return "\n".join([*lines, summary])

    def whole(self, clips: Sequence[Clip]) -> Iterator[tuple[Clip, torch.Tensor]]:
        """Each with all its inputs, read ahead so that a GPU does not wait for them."""

        def read(clip: Clip) -> torch.Tensor:
            return self.inputs.read(clip.video, range(clip.frames))

        return zip(clips, read_ahead(read, clips, self._processes.cores), strict=True)

    def labels(self, clip: Clip) -> Labels:
        return tuple(self._classes[gloss] for gloss in clip.glosses)

    def glosses(self, labels: Labels) -> list[str]:
        return [self.vocabulary[label - 1] for label in labels]

    def _check_space(self, rows: list[_Row]) -> None:
        """Cache a sample, and go on only if the rest would fit at that size."""
        if self._processes.leads:
            sample = map(self._read, rows[:: max(1, len(rows) // _SAMPLED_FOR_SIZE)])
            sizes = [self.inputs.size(clip.video) for clip in sample if isinstance(clip, Clip)]
            to_come = sum(not self.inputs.has(row.video) for row in rows)
            self.inputs.require_space(1.2 * to_come * mean(sizes or [0]))
        self._processes.wait()

    def _read_all(self, rows: Sequence[_Row]) -> Iterator[Clip | str]:
        pool = ThreadPoolExecutor(self._processes.cores)
        try:
            outcomes = pool.map(self._read, rows)
            yield from track(outcomes, "reading video", len(rows))
        finally:
            pool.shutdown(cancel_futures=True)

    def _read(self, row: _Row) -> Clip | str:
        if isinstance(sentence := row.sentence, str):
            return sentence
        inputs = self.front_end.read(sentence)
        try:
            if row.split == "test":
                return Clip(row.video, sum(1 for _ in inputs))
            if not self.inputs.has(row.video):
                self.inputs.write(row.video, inputs)
        except (VideoError, OptionError) as error:
            return sentence.blame(error)
        frames, needed = self.inputs.length(row.video), fewest_frames(sentence.glosses)
        if row.split == "train" and frames < needed:
            return sentence.blame(
                f"its glosses need {needed} frames, and it has {frames} at {self.spec.fps:g} fps; "
                "correct the label or raise model.fps"
            )
        clip = Clip(row.video, frames, sentence.glosses, sentence.signer)
        if row.split != "train" or not sentence.glosses:
            return clip
        if not (signing := self.front_end.signing(self.inputs, row.video)):
            return sentence.blame(NO_HAND)
        return replace(clip, signing=signing) if self.splicing and len(clip.glosses) == 1 else clip

    def _draw_scenes(self, count: int) -> list[Clip]:
        by_signer = defaultdict(list)
        for clip in self.train:
            by_signer[clip.signer].append(clip)
        scenes = [Clip(f"scene-{at}", SCENE_FRAMES) for at in range(count)]
        for scene in self._processes.share(scenes):
            rng = seeded(scene.video)
            footage = self._footage(by_signer[rng.choice(self.train).signer], rng)
            self.inputs.write(scene.video, self.front_end.empty_scene(footage, rng).numpy())
        self._processes.wait()
        return scenes

    def _make_unknown_signs(self) -> list[Clip]:
        made = []
        for at in range(_UNKNOWN_SIGNS if len(self.vocabulary) > 1 and self.signs else 0):
            rng = named_rng(video := f"unknown-{at}")
            first = rng.choice(self.signs)
            own = [clip for clip in self.signs if clip.signer == first.signer]
            parts = [first, rng.choice(own), *rng.choices(self.signs, k=4)]
            signs = [self.inputs.read(clip.video, clip.signing) for clip in parts]
            if (inputs := self.front_end.unknown_sign(signs, rng)) is None:
                break
            if self._processes.leads:
                self.inputs.write(video, inputs.numpy())
            made.append(Clip(video, len(inputs), signing=range(len(inputs))))
        self._processes.wait()
        return made

    def _footage(self, clips: Sequence[Clip], rng: random.Random) -> torch.Tensor:
        return torch.cat(
            [
                self.inputs.read(clip.video, rng.choices(range(clip.frames), k=4))
                for clip in rng.choices(clips, k=rng.randint(3, 12))
            ]
        )


def most_left_out(rows: int) -> int:
    """One training row in a hundred, or three, and never more than a quarter."""
    return min(max(3, rows // 100), rows // 4)
