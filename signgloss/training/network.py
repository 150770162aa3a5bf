"""The recogniser of Pu et al. (2020), section 3.3."""

import torch
from torch import Tensor, distributed, nn

from signgloss.errors import TrainingError
from signgloss.model.search.timing import STRIDE, steps_in
from signgloss.training.backbones import build_backbone
from signgloss.training.blstm import run_blstm
from signgloss.training.cma import TextEncoder, Video
from signgloss.training.hand_encoder import HandEncoder
from signgloss.training.recipe import Architecture
from signgloss.training.runner.processes import sum_over_processes


class SpatialEncoder(nn.Module):
    """E_vs of equation 1: pixels from 0 to 255, (frames, size, size, 1 or 3), to (frames, D)."""

    input_name = "pictures"
    mean: Tensor
    scale: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.backbone, mean, std = build_backbone(architecture)
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("scale", 1 / (255 * torch.tensor(std)))
        with torch.no_grad():
            probe = torch.zeros(1, architecture.size, architecture.size, 3)
            try:
                self.features: int = self.eval()(probe).shape[1]
            except RuntimeError as error:
                raise TrainingError(f"model.size does not suit the backbone: {error}") from None

    def freeze_earliest(self, share: float) -> None:
        """The first layers' edge and texture filters suit any footage, and cost most to train."""
        budget = share * sum(weights.numel() for weights in self.parameters())
        for weights in self.parameters():
            budget -= weights.numel()
            weights.requires_grad_(budget < 0)

    def forward(self, pictures: Tensor) -> Tensor:
        # Broadcasting turns one grey channel into three.
        normalised = (pictures.float() - self.mean) * self.scale
        features: Tensor = self.backbone(normalised.permute(0, 3, 1, 2))
        return features


class Standardise(nn.BatchNorm1d):
    """Zero mean and unit variance over a batch's real frames, (frames, D), in all processes.

    A process may hold a single sentence, and its own statistics would erase what is signed.
    """

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, features: int) -> None:
        # The large eps keeps a dead feature from amplifying int8 noise.
        super().__init__(features, eps=1e-2, affine=False)

    def forward(self, features: Tensor) -> Tensor:
        if not (self.training and distributed.is_available() and distributed.is_initialized()):
            return super().forward(features)
        powers = torch.stack([torch.ones_like(features), features, features**2]).double().sum(1)
        count, total, squares = sum_over_processes(powers)
        mean = (total / count).float()
        variance = (squares / count - (total / count) ** 2).float()
        self.running_mean.lerp_(mean.detach(), 0.1)
        self.running_var.lerp_(variance.detach(), 0.1)
        standardised: Tensor = (features - mean) * (variance + self.eps).rsqrt()
        return standardised


class TemporalEncoder(nn.Module):
    """E_vt of equation 1, conv-pool-conv-pool: (batch, T, D) to (batch, ceil(T / 4), width)."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Conv1d(channels, width, kernel_size=5, padding=2) for channels in (features, width)
        )
        # Batch norm would let padding and other sentences into a sentence's score.
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in self.convolutions)

    def forward(self, x: Tensor, real: Tensor | None = None) -> Tensor:
        """`real` is (batch, T, 1), and 0 where a frame is only padding."""
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            x = norm(convolution(x.transpose(1, 2)).transpose(1, 2)).relu()
            if real is not None:
                # Zeros are what the next convolution pads with, and never win a maximum here.
                x, real = x * real, real[:, ::2]
            x = nn.functional.max_pool1d(x.transpose(1, 2), 2, ceil_mode=True).transpose(1, 2)
        return x


class NormalisedLinear(nn.Linear):
    """SMKD's classifier (Hao et al., 2021). No class can win by the size of its weights."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__(features, classes, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x, nn.functional.normalize(self.weight, dim=1))


class SequenceModel(nn.Module):
    """Frame features to gloss probabilities: equations 1 (E_vt), 2 and 3."""

    def __init__(self, features: int, classes: int, architecture: Architecture) -> None:
        super().__init__()
        width, hidden = architecture.width, architecture.hidden
        self.standardise = Standardise(features)
        self.dropout = nn.Dropout(architecture.dropout)
        self.temporal = TemporalEncoder(features, width)
        self.blstm = nn.LSTM(width, hidden, num_layers=2, bidirectional=True, batch_first=True)
        linear = NormalisedLinear if architecture.normalised_classifier else nn.Linear
        self.classifier = linear(2 * hidden, classes)
        shared = architecture.shared_classifier
        self.conv_classifier = self.classifier if shared else linear(width, classes)

    def forward(self, features: Tensor, lengths: list[int]) -> tuple[Video, Tensor]:
        """`features` is (sum of lengths, D): the batch's sentences end to end.

        Also returns log-probabilities from the convolutions alone, which see 16 frames.
        """
        # One row with an empty step after each sentence is less work than padding to the longest.
        steps = torch.tensor([*map(steps_in, lengths)])
        starts = (steps + 1).cumsum(0) - (steps + 1)
        at = torch.cat(
            [STRIDE * start + torch.arange(n) for start, n in zip(starts, lengths, strict=True)]
        )
        at, row = at.to(features.device), features.new_zeros(STRIDE * int((steps + 1).sum()), 1)
        frames = self.dropout(self.standardise(features))
        frames = row.expand(-1, frames.shape[1]).index_copy(0, at, frames)
        (convolved,) = self.temporal(frames[None], row.index_fill(0, at, 1)[None])
        # Past a sentence's end, this repeats its empty step.
        places = starts[:, None] + torch.arange(int(steps.max())).minimum(steps[:, None])
        padded = convolved.index_select(0, places.flatten().to(at.device)).unflatten(
            0, places.shape
        )
        visual = self.dropout(padded)
        hidden = run_blstm(self.blstm, visual, steps)
        log_probs = self.classifier(self.dropout(hidden)).log_softmax(-1)
        return Video(hidden, log_probs, steps), self.conv_classifier(visual).log_softmax(-1)

    def alone(self, features: Tensor) -> Tensor:
        """One sentence with no padding, as exported: (T, D) to (steps, classes)."""
        visual = self.temporal(self.standardise(features)[None])
        log_probs: Tensor = self.classifier(self.blstm(visual)[0][0]).log_softmax(-1)
        return log_probs


def frame_encoder(architecture: Architecture) -> SpatialEncoder | HandEncoder:
    return HandEncoder(architecture) if architecture.reads_hands else SpatialEncoder(architecture)


class Network(nn.Module):
    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        self.spatial = frame_encoder(architecture)
        self.sequence = SequenceModel(self.spatial.features, classes, architecture)
        self.text = TextEncoder(classes, 2 * architecture.hidden)
