"""What each stage teaches: CTC in the warm-up, clip classification in refinement, and then CMA.

An objective's submodules are the ones that learn.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, chain

import torch
from torch import Tensor, nn

from signgloss.training.cma import CmaLoss, Video
from signgloss.training.data.examples import Example
from signgloss.training.encoding import device_of
from signgloss.training.losses import ctc_loss, distillation_loss
from signgloss.training.network import Network
from signgloss.training.recipe import Auxiliary, CmaStage, RefineStage, SentenceStage

type Encode = Callable[[Sequence[Tensor]], Tensor]
"""The features of several videos end to end, after one random change to each."""


class SentenceObjective(nn.Module):
    """Plain CTC, or in a CMA stage that stage's variant of equation 17."""

    def __init__(
        self, network: Network, encode: Encode, stage: SentenceStage, auxiliary: Auxiliary
    ) -> None:
        super().__init__()
        self._encode, self._auxiliary = encode, auxiliary
        self.sequence = network.sequence
        self.cma = None
        if isinstance(stage, CmaStage) and stage.variant != "ctc":
            settings = stage.model_dump(include={"weight", "gamma", "margin", "normalise"})
            self.cma = CmaLoss(network.text, **settings)
        self.spatial = None if stage.frozen_views else network.spatial

    def forward(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        """The mean over the examples of `loss`, and of each of its terms."""
        count, weights = len(examples), self._auxiliary
        scores, conv_log_probs = self.sequence(*self._features(examples))
        real, pseudo = (
            Video(*(x[half] for x in scores)) for half in (slice(count), slice(count, None))
        )
        labels, *pseudo_labels = zip(*(example.labels for example in examples), strict=True)
        if self.cma:
            terms = self.cma(real, labels, pseudo if len(pseudo.steps) else None, *pseudo_labels)
        else:
            terms = dict.fromkeys(("loss", "ctc"), ctc_loss(real.log_probs, real.steps, labels))
        visual = conv_log_probs[:count]
        if weights.conv_ctc:
            terms["conv_ctc"] = ctc_loss(visual, real.steps, labels)
            terms["loss"] = terms["loss"] + weights.conv_ctc * terms["conv_ctc"]
        if weights.distillation:
            terms["distillation"] = distillation_loss(visual, real.log_probs, real.steps)
            terms["loss"] = terms["loss"] + weights.distillation * terms["distillation"]
        return dict(terms)

    def _features(self, examples: Sequence[Example]) -> tuple[Tensor, list[int]]:
        """All the real videos end to end, then all the pseudo ones; and their lengths."""
        device = device_of(self)
        inputs = [example.inputs.to(device, non_blocking=True) for example in examples]
        # One crop and flip covers an example's real and pseudo video.
        features = self._encode(inputs) if self.spatial else torch.cat(inputs)
        starts = list(accumulate(map(len, inputs), initial=0))
        videos = [
            [start + place for place in example.videos[kind]]
            for kind in range(len(examples[0].videos))
            for example, start in zip(examples, starts, strict=False)
        ]
        shown = features.index_select(0, torch.tensor([*chain(*videos)], device=device))
        return shown, [len(video) for video in videos]


class RefineObjective(nn.Module):
    """Classifying clips that a forced alignment has labelled (section 4.2).

    A clip of one frame trains the frame encoder; a longer one trains the convolutions too.
    """

    def __init__(self, network: Network, encode: Encode, stage: RefineStage) -> None:
        super().__init__()
        self._encode, self._stage = encode, stage
        self.spatial, features = network.spatial, network.spatial.features
        if stage.clip_frames > 1:
            self.standardise = network.sequence.standardise
            self.temporal = network.sequence.temporal
            features = network.sequence.blstm.input_size
        glosses = network.sequence.classifier.out_features - 1
        self.head = nn.Linear(features, 1 + glosses * stage.phases)

    def forward(self, examples: Sequence[tuple[Tensor, int]]) -> dict[str, Tensor]:
        device = device_of(self)
        clips = [clip.to(device, non_blocking=True) for clip, _ in examples]
        features = self._encode(clips)
        if self._stage.clip_frames > 1:
            by_clip = self.standardise(features).unflatten(0, (len(clips), -1))
            features = self.temporal(by_clip).mean(1)
        labels = torch.tensor([label for _, label in examples], device=device)
        loss = nn.functional.cross_entropy(
            self.head(features), labels, label_smoothing=self._stage.label_smoothing
        )
        return {"loss": loss}
