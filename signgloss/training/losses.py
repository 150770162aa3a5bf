"""The paper's losses, under its names."""

from collections.abc import Sequence

import torch
from torch import Tensor

from signgloss.model.decoder import BLANK, Labels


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
