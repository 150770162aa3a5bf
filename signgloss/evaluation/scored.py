"""Each sentence's alignment and counts, from which every total is made."""

from dataclasses import dataclass

from signgloss.corpus.info import Protocol
from signgloss.errors import CorpusError
from signgloss.evaluation.matching import match
from signgloss.evaluation.protocols import normalise
from signgloss.evaluation.reading import Side
from signgloss.evaluation.scoring import Counts, Pair, align, count_errors, tally
from signgloss.evaluation.transcript import Transcript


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


def score_side(reference: Side, hypothesis: Side, protocol: Protocol) -> list[Scored]:
    pairs = zip(reference.transcripts, match(reference, hypothesis), strict=True)
    if all(said.ignored for said in reference.transcripts):
        raise CorpusError(f"{reference.path} lists no sentences but ignored ones")
    return [score_sentence(said, heard, protocol) for said, heard in pairs if not said.ignored]


def score_sentence(said: Transcript, heard: Transcript | None, protocol: Protocol) -> Scored:
    """A missing hypothesis is an empty sentence. A clip that failed has every word deleted."""
    if not said.candidates:
        raise CorpusError(f"{said.origin}: {said.name} failed, so it cannot be a reference")
    words, candidates = said.candidates[0], heard.candidates if heard else ((),)
    alignment = align(words, normalise(candidates[0], protocol) if candidates else [])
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
    )
