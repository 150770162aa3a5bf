"""The paper's losses, under its names."""

from collections.abc import Sequence

import torch
from torch import Tensor

from signgloss.model.search.beam import BLANK, Labels


def ctc_loss(log_probs: Tensor, steps: Tensor, labels: Sequence[Labels]) -> Tensor:
    """L_CTC of equation 7 for (batch, steps, classes): summed over a sentence, mean of the batch.

    torch's own mean also divides by the label's length, which would change what λ weighs.
    """
    targets = torch.tensor([label for sentence in labels for label in sentence], dtype=torch.long)
    return torch.nn.functional.ctc_loss(
        log_probs.transpose(0, 1),
        targets.to(log_probs.device),
        steps,
        torch.tensor([len(sentence) for sentence in labels]),
        blank=BLANK,
        reduction="none",
    ).mean()


def triplet_loss(positive: Tensor, negative: Tensor, margin: float) -> Tensor:
    """L_trip of equations 9 and 10, from the anchor's two distances, each (batch,)."""
    return (positive - negative + margin).relu().mean()


def distillation_loss(
    student: Tensor, teacher: Tensor, steps: Tensor, temperature: float = 8
) -> Tensor:
    """The visual alignment loss of VAC (Min et al., 2021), a mean over the real steps.

    Both are (batch, steps, classes). The blank is left out, or it would be all that is taught.
    """
    real = (torch.arange(student.shape[1]) < steps[:, None]).to(student.device)
    student, teacher = (
        (scores[real][:, BLANK + 1 :] / temperature).log_softmax(1)
        for scores in (student, teacher.detach())
    )
    divergence = torch.nn.functional.kl_div(
        student, teacher, reduction="batchmean", log_target=True
    )
    return temperature**2 * divergence
