"""Recognising an ELAN file's video, whole or within the annotations of a tier."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from signgloss.corpus.glosses import words
from signgloss.errors import CorpusError, EmptyVideoError, OptionError
from signgloss.formats.elan.document import Annotation, Document, Media
from signgloss.options import Options
from signgloss.results import Candidate, Judged, Result, Segment

# The written glosses may be less likely than silence, or than being signed twice.
_ALIGNED_CANDIDATES = 10

type Recognise = Callable[[Options], Result]


@dataclass(frozen=True)
class Within:
    tier: str | None = None
    align: bool = False

    def check(self, options: Options) -> None:
        if self.align and not self.tier:
            raise OptionError("--align times the glosses on a tier; name it with --within")
        if self.align and (options.phrases or options.vocabulary):
            raise OptionError("--align takes the glosses from the tier, and no other list")
        if self.tier and (options.start or options.end):
            raise OptionError("--within takes the times from the tier, and not --start or --end")

    def recognize(
        self,
        document: Document,
        media: Media,
        options: Options,
        recognise: Recognise,
        known: Callable[[], Collection[str]],
    ) -> tuple[Result, list[str]]:
        """Also says which annotations were left out, and why. `known` gives the model's glosses."""
        if not self.tier:
            start = max(options.start, media.origin)
            return recognise(Options.checked(**dict(options) | {"start": start})), []
        tier, glosses = document.tier(self.tier), set(known()) if self.align else set()
        results, left_out = [], []
        for each in document.annotations(tier):
            if self.align and not words(each.text):
                continue
            times = {"start": max(0, media.origin + each.start), "end": media.origin + each.end}
            try:
                part = Options.checked(**dict(options) | times)
                results.append(
                    _aligned(each, part, recognise, glosses) if self.align else recognise(part)
                )
            except (OptionError, EmptyVideoError) as error:
                left_out.append(f"{each}: {str(error).removeprefix('phrases: ')}")
        if not results:
            raise CorpusError(left_out[0] if left_out else f"tier {tier!r} is empty")
        return _joined(results), left_out


def _aligned(
    annotation: Annotation, options: Options, recognise: Recognise, known: Collection[str]
) -> Result:
    written = words(annotation.text)
    # As `prepare elan` spells a gloss with a space in it.
    text = joined if (joined := "-".join(written)) in known else " ".join(written)
    result = recognise(
        options.model_copy(update={"phrases": (text,), "top_k": _ALIGNED_CANDIDATES})
    )
    timed = [each for each in result.candidates if len(each.glosses) == len(text.split())]
    if not timed:
        raise OptionError("its glosses do not fit in its time")
    best, marks = timed[0], Judged.any_of([result])
    if best != result.candidates[0] or not all(each.text for each in result.segments):
        # The fit as a whole is poor, so no one gloss's times can be trusted.
        doubted = [gloss.model_copy(update={"uncertain": True}) for gloss in best.glosses]
        best = best.model_copy(update={"glosses": doubted})
        marks = marks.model_copy(update={"uncertain": True})
    judged = dict(marks) | {"candidates": [best]}
    where = {"start": best.glosses[0].start, "end": best.glosses[-1].end, "region": result.region}
    return result.model_copy(update=judged | {"segments": [Segment.model_validate(judged | where)]})


def _joined(results: Sequence[Result]) -> Result:
    """Its segments have the alternatives."""
    best = [each.candidates[0] for each in results]
    whole = Candidate(
        text=" ".join(each.text for each in best if each.text),
        score=round(sum(each.score for each in best), 4),
        confidence=round(math.prod(each.confidence for each in best), 4),
        glosses=[gloss for each in best for gloss in each.glosses],
    )
    return results[0].model_copy(
        update={
            "duration": round(sum(each.duration for each in results), 3),
            **dict(Judged.any_of(results)),
            "candidates": [whole],
            "segments": [segment for each in results for segment in each.segments],
        }
    )
