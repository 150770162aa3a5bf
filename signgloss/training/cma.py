"""The objective of cross modality augmentation (section 3.4), for any CTC network."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from signgloss.model.search.beam import BLANK, Labels
from signgloss.training.blstm import run_blstm
from signgloss.training.losses import ctc_loss, triplet_loss
from signgloss.training.soft_dtw import cosine_distance, soft_dtw


class Video(NamedTuple):
    """What a network makes of a padded batch of videos."""

    features: Tensor
    """f_v of equation 2, (batch, steps, C)."""
    log_probs: Tensor
    """log P of equation 3, (batch, steps, classes). Class 0 is the blank."""
    steps: Tensor
    """The true lengths, (batch,), on the CPU."""


class Text(NamedTuple):
    features: Tensor
    """f_l of equation 4, (batch, glosses, C)."""
    glosses: Tensor


class TextEncoder(nn.Module):
    """E_t of equation 4: an embedding and a two-layer BLSTM, one step a gloss."""

    def __init__(self, classes: int, features: int) -> None:
        super().__init__()
        if features % 2:
            raise ValueError(f"a BLSTM cannot give an odd number of features ({features})")
        self.embedding = nn.Embedding(classes, features)
        self.blstm = nn.LSTM(features, features // 2, 2, bidirectional=True, batch_first=True)

    def forward(self, labels: Sequence[Labels]) -> Text:
        # A clip with no signing reads as one blank, so that it has a distance like any other.
        sentences = [torch.tensor(sentence or (BLANK,)) for sentence in labels]
        glosses = torch.tensor([len(sentence) for sentence in sentences])
        embedded = self.embedding(pad_sequence(sentences, True).to(self.embedding.weight.device))
        return Text(run_blstm(self.blstm, embedded, glosses), glosses)


class CmaLoss(nn.Module):
    """L of equation 17 under the key `loss`, with each of its terms beside it.

    `weight` is the paper's lambda and `margin` its alpha. Edits change a video's length, which
    biases the raw distance; `normalise` divides it by the number of steps.
    """

    def __init__(
        self,
        text_encoder: TextEncoder,
        *,
        weight: float = 0.9,
        gamma: float = 0.1,
        margin: float = 0.2,
        normalise: bool = True,
    ) -> None:
        super().__init__()
        self.text_encoder = text_encoder
        self.weight, self.gamma, self.margin, self.normalise = weight, gamma, margin, normalise

    def distance(self, video: Video, text: Text) -> Tensor:
        """D of equation 16, (batch,)."""
        cost = cosine_distance(video.features, text.features)
        distance = soft_dtw(cost, video.steps, text.glosses, self.gamma)
        return distance / video.steps.to(distance) if self.normalise else distance

    def forward(
        self,
        real: Video,
        labels: Sequence[Labels],
        pseudo: Video | None = None,
        pseudo_labels: Sequence[Labels] | None = None,
    ) -> dict[str, Tensor]:
        """Without `pseudo_labels` this is Table 2's "video only"; without `pseudo`, "text only"."""
        text = self.text_encoder(labels)
        matching = self.distance(real, text)
        alignment = {"ctc": ctc_loss(real.log_probs, real.steps, labels)}
        metric = {"semantic": matching.mean()}  # L_S, equation 12
        if pseudo is not None and pseudo_labels is not None:  # L_A, equation 8
            alignment["pseudo_ctc"] = ctc_loss(pseudo.log_probs, pseudo.steps, pseudo_labels)
        if pseudo_labels is not None:  # L_Dv, equation 9
            mismatched = self.distance(real, self.text_encoder(pseudo_labels))
            metric["video_anchor"] = triplet_loss(matching, mismatched, self.margin)
        if pseudo is not None:  # L_Dl, equation 10
            metric["text_anchor"] = triplet_loss(matching, self.distance(pseudo, text), self.margin)
        l_a, l_d_and_l_s = (torch.stack([*each.values()]).sum() for each in (alignment, metric))
        return {"loss": self.weight * l_a + (1 - self.weight) * l_d_and_l_s, **alignment, **metric}
