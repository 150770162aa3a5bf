"""Fitting on dev how far to trust an answer: confidences, and what video is unfamiliar."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, logsigmoid

from signgloss.evaluation.protocols import normalise
from signgloss.evaluation.wer import align_glosses
from signgloss.model.search.beam import Floats
from signgloss.model.search.confidence import Calibration, Curve, Doubt, log_odds
from signgloss.model.search.language_model import Fusion
from signgloss.model.search.ranking import Reading
from signgloss.model.search.timing import Span, widen
from signgloss.training.export.dev_set import DevSet, Seen

_RIGHT_ONES_DOUBTED = 0.05
_PAST_EACH_LIMIT = 0.03
# Of surprise, dissent and unexplained movement, so that a hard or easy dev sets no absurd limit.
_STRICTEST, _LOOSEST = (0.06, 0.35, 1.4), (0.7, 0.98, 4)
MOST_STILLNESS = 0.2


class Outcome(NamedTuple):
    probability: float
    right: bool
    signer: str


def outcomes(dev: DevSet, fusion: Fusion | None) -> tuple[list[Outcome], list[Outcome]]:
    """Of each gloss in a first candidate, and of each first candidate."""
    glosses, sentences = [], []
    for seen in dev.seen:
        reading = seen.read(fusion)
        glosses += _gloss_outcomes(dev, seen, reading)
        right = not dev.count(seen, reading.labels).errors
        sentences.append(Outcome(float(np.exp(reading.score)), right, seen.sentence.signer))
    return glosses, sentences


def calibrate(glosses: Sequence[Outcome], sentences: Sequence[Outcome]) -> Calibration:
    """`least_confidence` doubts one right answer in twenty, and none likelier right than wrong."""
    curve = fit_curve(sentences)
    right = [curve(each.probability) for each in sentences if each.right]
    # With fewer, a lucky answer or two would set the limit.
    enough = len(right) * _RIGHT_ONES_DOUBTED >= 1
    least = min(0.5, float(np.quantile(right, _RIGHT_ONES_DOUBTED))) if enough else 0.5
    return Calibration(gloss=fit_curve(glosses), sentence=curve, least_confidence=round(least, 4))


def fit_doubt(dev: DevSet, fusion: Fusion | None) -> Doubt:
    """Limits that few right answers pass. With too few to tell, they are the usual ones."""
    right = []
    for seen in dev.seen:
        reading = seen.read(fusion)
        if reading.labels and not dev.count(seen, reading.labels).errors:
            signals = seen.evidence.signals(
                reading.spikes, _spans(seen, reading), range(seen.frames)
            )
            right.append([-reading.score / len(reading.labels), *np.max(signals, axis=0)])
    # With fewer, one lucky answer would set each limit.
    if len(right) * _PAST_EACH_LIMIT < 1:
        return Doubt()
    found = np.quantile(right, 1 - _PAST_EACH_LIMIT, axis=0)
    surprise, dissent, unexplained = np.clip(found, _STRICTEST, _LOOSEST).round(3)
    return Doubt(surprise=surprise, dissent=dissent, unexplained=unexplained)


def fit_stillness(features: Floats) -> float:
    """Well under the change between frames that were drawn at random from the same videos."""
    change = np.linalg.norm(np.diff(features, axis=0), axis=1) / np.linalg.norm(
        features[1:], axis=1
    ).clip(1e-9)
    return round(min(MOST_STILLNESS, float(np.median(change)) / 3), 3)


def _spans(seen: Seen, reading: Reading) -> list[Span]:
    return widen(reading.spikes, seen.frames, seen.sessions.card.gloss_frames)


def fit_curve(found: Sequence[Outcome]) -> Curve:
    """The likeliest curve, under a prior that keeps a small dev split from bending it far."""
    odds = torch.tensor([log_odds(each.probability) for each in found], dtype=torch.float64)
    right = torch.tensor([each.right for each in found], dtype=torch.float64)
    weights = torch.zeros(3, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        log_slope, offset, ceiling = weights
        chance = ceiling.sigmoid() * (log_slope.exp() * odds + offset).sigmoid()
        # Slope and offset lean towards no change; the ceiling counts one more hit and one miss.
        prior = (log_slope**2 + offset**2) / 2 - logsigmoid(ceiling) - logsigmoid(-ceiling)
        total: torch.Tensor = binary_cross_entropy(chance, right, reduction="sum") + prior
        optimiser.zero_grad()
        total.backward()
        return total

    optimiser.step(loss)
    fitted = weights[0].exp(), weights[1], weights[2].sigmoid()
    slope, offset, ceiling = (float(f"{each.item():.4g}") for each in fitted)
    return Curve(slope=slope, offset=offset, ceiling=ceiling)


def _gloss_outcomes(dev: DevSet, seen: Seen, reading: Reading) -> list[Outcome]:
    """Glosses that the protocol drops or merges away are neither right nor wrong."""
    glosses, filler = dev.glosses(reading.labels), normalise([], dev.protocol)
    scored: list[str] = []
    kept = []
    for at, spike in enumerate(reading.spikes, 1):
        words = [word for word in normalise(glosses[:at], dev.protocol) if word not in filler]
        if len(words) > len(scored):
            scored.append(words[-1])
            kept.append(spike)
    pairs = [pair for pair in align_glosses(seen.sentence.glosses, scored) if pair.hypothesis]
    return [
        Outcome(spike.confidence, pair.correct, seen.sentence.signer)
        for spike, pair in zip(kept, pairs, strict=True)
    ]


# Without it, directions in which the training frames hardly vary would magnify int8 noise.
_SHRINKAGE = 0.1
# Of the median. Where dev has the training signers, its own spread leaves no room for others.
_LEAST_SPREAD = 0.03


class Distance(nn.Module):
    """(frames, D) to (frames,): the Mahalanobis distance from these features (Lee et al., 2018)."""

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        covariance = features.double().T.cov(correction=0)
        floor = _SHRINKAGE * covariance.diagonal().mean() + 1e-9
        inverse = torch.linalg.inv(covariance + floor * torch.eye(len(covariance)))
        self.mean = nn.Parameter(features.mean(0))
        self.whitening = nn.Parameter(torch.linalg.cholesky(inverse).float())

    def forward(self, features: Tensor) -> Tensor:
        return ((features - self.mean) @ self.whitening).square().mean(1).sqrt()


def most_novelty(dev: DevSet, fusion: Fusion | None) -> float:
    """Three standard deviations past a usual dev sentence, unmoved by a few odd ones."""
    found = [seen.evidence.novelty(_spans(seen, seen.read(fusion))) for seen in dev.seen]
    usual = float(np.median(found))
    spread = 1.4826 * float(np.median(np.abs(np.subtract(found, usual))))
    return float(f"{usual + 3 * max(spread, _LEAST_SPREAD * usual):.4g}")
