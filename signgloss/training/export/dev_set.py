"""The dev split as an exported model sees it, kept so that export can decode it many ways."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from signgloss.corpus.info import ScoringProtocol
from signgloss.corpus.manifest import Sentence
from signgloss.errors import CorpusError
from signgloss.evaluation.wer import Counts, count_errors
from signgloss.model.engine.sessions import Sessions
from signgloss.model.features import Features
from signgloss.model.features.cascade import EVERY_FRAME, Cascade
from signgloss.model.features.pictures import as_encoded
from signgloss.model.folder import ModelFolder
from signgloss.model.meter import Meter
from signgloss.model.recognition import recognize
from signgloss.model.recording import Recording
from signgloss.model.search.beam import Floats, Labels
from signgloss.model.search.language_model import Fusion
from signgloss.model.search.ranking import Ranking, Reading, search
from signgloss.options import Options
from signgloss.progress import track
from signgloss.training.data.front_end import open_front_end
from signgloss.training.export.inputs import encode, inputs_of
from signgloss.video import InputSpec

_OPTIONS = Options(top_k=1)


class Seen(Features):
    """A dev sentence's features. The sequence model reads them once, however often we search."""

    def __init__(
        self,
        sentence: Sentence,
        features: Floats,
        sessions: Sessions,
        cascade: Cascade = EVERY_FRAME,
    ) -> None:
        super().__init__(sessions, cascade, Meter())
        self.sentence, self.features, self.frames = sentence, features, len(features)
        self.merges_repeats = sessions.card.merges_repeats
        self.looked_at: set[int] = set()
        self._log_probs: dict[range, Floats] = {}

    def __iter__(self) -> Iterator[int]:
        return iter(range(1, self.frames + 1))

    def of(self, frames: list[int]) -> Floats:
        self.looked_at.update(frames)
        return self.features[frames]

    def forget(self, before: int) -> None:
        pass

    def log_probs(self, window: range) -> Floats:
        if window not in self._log_probs:
            self._log_probs[window] = super().log_probs(window)
        return self._log_probs[window]

    def read(self, fusion: Fusion | None) -> Reading:
        how = partial(search, options=_OPTIONS, fusion=fusion, merges_repeats=self.merges_repeats)
        ranking = Ranking(how, _OPTIONS.top_k)
        *_, whole = recognize(self, Recording(self.sessions.card, ranking))
        return whole.ranking.best[0]


@dataclass(frozen=True)
class DevSet:
    seen: Sequence[Seen]
    vocabulary: Sequence[str]
    protocol: ScoringProtocol

    @classmethod
    def encode(
        cls,
        folder: ModelFolder,
        sessions: Sessions,
        sentences: Sequence[Sentence],
        protocol: ScoringProtocol,
    ) -> DevSet:
        """Every frame, in the precision of `sessions`."""
        seen, failures, front_end = [], [], open_front_end(folder.card.input)
        task = f"encoding dev in {sessions.precision}"
        for each, inputs in track(inputs_of(front_end, sentences), task, len(sentences)):
            if isinstance(inputs, Exception):
                failures.append(each.blame(inputs))
            elif isinstance(folder.card.input, InputSpec):
                pictures = as_encoded(inputs, folder.card.least_white)
                seen.append(Seen(each, encode(sessions, pictures), sessions))
            else:
                seen.append(Seen(each, encode(sessions, inputs), sessions))
        if failures:
            raise CorpusError("\n".join(failures))
        return cls(seen, folder.glosses, protocol)

    def through(self, cascade: Cascade, sessions: Sessions | None = None) -> DevSet:
        """The same features read afresh, by another cascade or a model that has gained parts."""
        seen = [Seen(s.sentence, s.features, sessions or s.sessions, cascade) for s in self.seen]
        return replace(self, seen=seen)

    def merging(self, merges_repeats: bool) -> DevSet:
        """The same log-probabilities, searched with or without merging."""
        seen = [*map(copy.copy, self.seen)]
        for each in seen:
            each.merges_repeats = merges_repeats
        return replace(self, seen=seen)

    def glosses(self, labels: Labels) -> list[str]:
        return [self.vocabulary[label - 1] for label in labels]

    def count(self, seen: Seen, labels: Labels) -> Counts:
        return count_errors(seen.sentence.glosses, self.glosses(labels), self.protocol)

    def score(self, fusion: Fusion | None = None) -> Counts:
        return sum((self.count(seen, seen.read(fusion).labels) for seen in self.seen), Counts())

    @property
    def share_encoded(self) -> float:
        """Of the frames, by the scores so far."""
        return sum(len(s.looked_at) for s in self.seen) / sum(s.frames for s in self.seen)
