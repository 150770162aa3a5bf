"""What came of teaching, and what to film next."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from signgloss.corpus.manifest import Sentence
from signgloss.errors import listed
from signgloss.evaluation.statistics import wer_interval
from signgloss.evaluation.wer import USELESS_WER, Counts, align_glosses, count_errors

_ENOUGH_TAKES = 4


class Answer(NamedTuple):
    video: Sentence
    glosses: list[str]


def errors_in(answers: Iterable[Answer]) -> Counts:
    return sum((count_errors(a.video.glosses, a.glosses, "plain") for a in answers), Counts())


@dataclass(frozen=True)
class Lesson:
    taught: list[Answer]
    """The model's, for the videos that it learned from."""
    held_out: list[Answer]
    """A second network's, for videos that it never saw."""
    signers: list[str]
    """Those who were held out."""
    left_out: list[str]

    @property
    def carries_over(self) -> bool:
        """Whether nothing shows that it fails on new video."""
        return not self.held_out or errors_in(self.held_out).wer < USELESS_WER

    def report(self) -> Iterator[str]:
        yield self._estimate()
        if not self.carries_over:
            whom = "other people" if self.signers else "new takes"
            yield f"The model has not learned to read {whom}. Film more takes, by more people."
        advice = {
            "These were left out; film them again with the hands and face in view": self.left_out,
            "These signs get confused; film more takes of both": self._confusions(),
            "These are misread although they were taught; check what they show": [
                f"{video.id} reads as {' '.join(glosses) or 'nothing'}"
                for video, glosses in self.taught
                if tuple(glosses) != video.glosses
            ],
            "These signs need more takes": self._needy(),
        }
        for heading, lines in advice.items():
            if lines:
                more = [f"and {len(lines) - 20} more"] if len(lines) > 20 else []
                yield "\n  ".join([f"{heading}:", *lines[:20], *more])

    def _estimate(self) -> str:
        if not self.held_out:
            return "Accuracy is unknown: no sign has a second take that could be held out."
        counts = errors_in(self.held_out)
        low, high = wer_interval([errors_in([answer]) for answer in self.held_out])
        # Resampling shows no spread among answers that are all right: the rule of three does.
        high = max(high, min(100, 300 / counts.words))
        whom = f"held-out signers ({listed(self.signers)})" if self.signers else "held-out takes"
        caveat = "" if self.signers else " New signers may fare worse."
        return (
            f"On {whom}, the word error rate is {counts.wer:.0f}% ({counts.errors} in "
            f"{counts.words}; 95% interval {low:.0f} to {high:.0f}).{caveat} "
            "The model itself has learned from these too."
        )

    def _mistakes(self) -> list[tuple[str | None, str | None]]:
        aligned = (align_glosses(a.video.glosses, a.glosses) for a in self.held_out)
        return [(p.reference, p.hypothesis) for pairs in aligned for p in pairs if not p.correct]

    def _confusions(self) -> list[str]:
        swaps = Counter((said, heard) for said, heard in self._mistakes() if said and heard)
        return [
            f"{said} was read as {heard}" + (f" {times} times" if times > 1 else "")
            for (said, heard), times in swaps.most_common()
        ]

    def _needy(self) -> list[str]:
        takes = Counter(gloss for answer in self.taught for gloss in answer.video.glosses)
        by_count = defaultdict(list)
        for gloss, count in sorted(takes.items()):
            if count < _ENOUGH_TAKES:
                by_count[count].append(gloss)
        lines = [f"only {count} each: {listed(by_count[count])}" for count in sorted(by_count)]
        missed = sorted({said for said, heard in self._mistakes() if said and not heard})
        return [*lines, f"missed when held out: {listed(missed)}"] if missed else lines
