"""The frame encoder of the `hands` recipe: from landmarks to features.

Both hands go through one network, the left as its mirror image. So a left-handed signer or a
mirrored video gives the same features, and so does a signer of any size, anywhere in the picture.
"""

import torch
from torch import Tensor, nn

from signgloss.model.features.hands import layout
from signgloss.training.recipe import Architecture

WRIST, KNUCKLES, TIPS = 0, [5, 9, 13, 17], [4, 8, 12, 16, 20]
_PARENTS = [0, 1, 2, 3, 0, 5, 6, 7, 0, 9, 10, 11, 0, 13, 14, 15, 0, 17, 18, 19]
_MEASURED = torch.tensor([0, 3, 4, 6, 8, 10, 12, 14, 16, 18, 20])
_FIRST, _SECOND = _MEASURED[torch.triu_indices(len(_MEASURED), len(_MEASURED), 1)].tolist()
# The wrist, the palm, and the tips of the thumb and index finger.
_PLACED = [0, 9, 4, 8]
# A hand this many palms below the other one is at rest.
_RESTING_PALMS = 2.6


class HandEncoder(nn.Module):
    """(frames, 2, layout.WIDTH), each frame's landmarks and the last one's, to (frames, D)."""

    input_name = "landmarks"

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.features = width = architecture.width
        self.shape = _layer(60 + 9 + 60 + len(_FIRST), width)
        self.place = _layer(2 * len(_PLACED) + 4, width // 2)
        self.movement = _layer(4 + 3 * len(TIPS), width // 2)
        self.join = nn.Sequential(
            nn.Dropout(architecture.dropout), _layer(width + 2 * (width // 2), width)
        )

    def forward(self, landmarks: Tensor) -> Tensor:
        # Half precision would round away a finger's place.
        with torch.autocast(landmarks.device.type, enabled=False):
            (found, points), (was_found, earlier) = map(_hands, landmarks.unbind(1))
            size = _length(points[:, :, KNUCKLES] - points[:, :, :1]).mean(2, keepdim=True)
            weight, beside = _beside(found, points, size)
            place = torch.cat([_on_body(points, landmarks[:, 0]), beside], 2)
            hands = [each.flatten(0, 1) for each in (points, earlier, size, place, was_found)]
            if self.training:  # Most hands are absent.
                at = (weight.flatten() > 0.01).nonzero()[:, 0]
                described = self._describe(*(each[at] for each in hands))
                own = described.new_zeros(weight.numel(), self.features).index_copy(
                    0, at, described
                )
            else:
                own = self._describe(*hands)
            return (own.reshape(-1, 2, self.features) * weight).amax(1)

    def _describe(
        self, points: Tensor, earlier: Tensor, size: Tensor, place: Tensor, was_found: Tensor
    ) -> Tensor:
        shape = _shape((points - points[:, :1]) / size)
        movement = _movement((points - earlier) / size) * was_found
        parts = self.shape(shape), self.place(place), self.movement(movement)
        described: Tensor = self.join(torch.cat(parts, 1))
        return described


def _layer(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.ReLU())


def _length(vectors: Tensor) -> Tensor:
    x, y, z = vectors.square().unbind(-1)
    return (x + y + z + 1e-10).sqrt()[..., None]


def _mirrored(left: Tensor) -> Tensor:
    return torch.cat([-left[..., :1], left[..., 1:]], -1)


def _hands(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Whether each was found, (frames, 2, 1), and its points, (frames, 2, 21, 3)."""
    left, right = (rows[:, hand.points].reshape(-1, 21, 3) for hand in layout.HANDS)
    found = rows[:, [hand.score for hand in layout.HANDS], None] > 0
    return found.float(), torch.stack([_mirrored(left), right], 1)


def _beside(found: Tensor, points: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
    """How much each hand counts, and where the other one is from it, in palms."""
    palms, other_found = points[:, :, 9, :2], found[:, [1, 0]]
    offset = (_mirrored(palms[:, [1, 0]]) - palms) / size[:, :, 0].amax(1, keepdim=True)
    weight = found * (1 - other_found * (3 * (-offset[..., 1:] - _RESTING_PALMS)).sigmoid())
    other = weight[:, [1, 0]]
    return weight, torch.cat([other, other * (offset / 4).tanh()], 2)


def _on_body(points: Tensor, rows: Tensor) -> Tensor:
    """Where each hand is from the nose, in shoulder widths; zeros if there is no body in view."""
    body, found = (
        rows[:, layout.BODY].reshape(-1, 15, 3)[..., :2],
        rows[:, layout.BODY_FOUND, None, None],
    )
    left, right = (body[:, at] for at in layout.SHOULDERS)
    width = ((left - right).square().sum(1) + 1e-10).sqrt()[:, None, None, None]
    nose = torch.stack([_mirrored(body[:, layout.NOSE]), body[:, layout.NOSE]], 1)
    places = (points[:, :, _PLACED, :2] - nose[:, :, None]) / width
    # Small differences matter near the face, and large ones little anywhere else.
    return torch.cat([2 * places.flatten(2).tanh(), found.expand(-1, 2, 1)], 2) * found


def _shape(points: Tensor) -> Tensor:
    """The handshape in the palm's own axes, those axes, each bone's direction, and distances."""
    up = points[:, 9] / _length(points[:, 9])
    normal = _cross(up, points[:, 5] - points[:, 17])
    normal = normal / _length(normal)
    axes = torch.stack([up, _cross(normal, up), normal], 2)
    bones = points[:, 1:] - points[:, _PARENTS]
    distances = _length(points[:, _FIRST] - points[:, _SECOND]) - 1
    parts = points[:, 1:] @ axes, axes, bones / _length(bones) / 2, 1.5 * distances
    return torch.cat([part.flatten(1) for part in parts], 1)


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return a[:, [1, 2, 0]] * b[:, [2, 0, 1]] - a[:, [2, 0, 1]] * b[:, [1, 2, 0]]


def _movement(steps: Tensor) -> Tensor:
    """Of the palm, and of each fingertip against it, since the last frame."""
    palm = steps[:, [WRIST, *KNUCKLES]].mean(1)
    tips = steps[:, TIPS] - palm[:, None]
    speeds = torch.cat([_length(palm), _length(tips).mean(1)], 1)
    return (2 * torch.cat([palm[:, :2], speeds, tips.flatten(1)], 1)).tanh()
