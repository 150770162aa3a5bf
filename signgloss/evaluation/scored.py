"""Each sentence's alignment and counts, from which every total is made."""

from dataclasses import dataclass

from signgloss.corpus.info import ScoringProtocol
from signgloss.errors import CorpusError
from signgloss.evaluation.matching import match
from signgloss.evaluation.protocols import normalise
from signgloss.evaluation.sides import Side
from signgloss.evaluation.wer import Counts, Pair, align_glosses, count_errors, tally
from signgloss.formats.utterance import Utterance


@dataclass(frozen=True)
class Scored:
    name: str
    signer: str
    alignment: list[Pair]
    counts: Counts
    fewest_errors: list[int]
    """Among the first candidate, the first two, and so on."""
    uncertain: bool | None
    failed: bool
    missing: bool
    reference: Utterance


def score_side(reference: Side, hypothesis: Side, protocol: ScoringProtocol) -> list[Scored]:
    pairs = zip(reference.utterances, match(reference, hypothesis), strict=True)
    if all(said.ignored for said in reference.utterances):
        raise CorpusError(f"{reference.path} lists no sentences but ignored ones")
    return [score_sentence(said, heard, protocol) for said, heard in pairs if not said.ignored]


def score_sentence(said: Utterance, heard: Utterance | None, protocol: ScoringProtocol) -> Scored:
    """A missing hypothesis is an empty sentence. A clip that failed has every word deleted."""
    if not said.candidates:
        raise CorpusError(f"{said.origin}: {said.name} failed, so it cannot be a reference")
    words, candidates = said.candidates[0], heard.candidates if heard else ((),)
    alignment = align_glosses(words, normalise(candidates[0], protocol) if candidates else [])
    counts = tally(alignment)
    fewest = [counts.errors]
    for other in candidates[1:]:
        fewest.append(fewest[-1] and min(fewest[-1], count_errors(words, other, protocol).errors))
    return Scored(
        name=said.name,
        signer=said.signer,
        alignment=alignment,
        counts=counts,
        fewest_errors=fewest,
        uncertain=heard.uncertain if heard else None,
        failed=not candidates,
        missing=heard is None,
        reference=said,
    )
