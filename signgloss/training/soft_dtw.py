"""The distance between a video and a gloss sequence: equations 13 to 16."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

# Stands for an impossible path. Infinity would make the gradients NaN.
_FAR = 1e9


def cosine_distance(video: Tensor, text: Tensor) -> Tensor:
    """d of equation 14: (batch, T, C) and (batch, N, C) to (batch, T, N)."""
    return 1 - normalize(video, dim=2) @ normalize(text, dim=2).transpose(1, 2)


def running_soft_min(values: Tensor, gamma: float) -> Tensor:
    """min^gamma of equation 15, over each prefix of the last dimension."""
    if gamma == 0:
        return values.cummin(-1).values
    return -gamma * (-values / gamma).logcumsumexp(-1)


def soft_dtw(cost: Tensor, steps: Tensor, glosses: Tensor, gamma: float) -> Tensor:
    """D_{T,N} of equation 16 for padded costs (batch, T, N) and their true sizes (batch,).

    Equation 13 is solved a whole column at a time: a path enters column j at some row k and
    then runs down it, so D[i, j] = sum(d[:i+1, j]) + min over k <= i of (entry[k] - sum(d[:k, j])).
    That takes N tensor operations, not T * N.
    """
    entry = torch.full_like(cost[:, :, 0], _FAR)
    entry[:, 0] = 0
    columns = []
    for costs in cost.unbind(2):
        totals = costs.cumsum(1)
        column = totals + running_soft_min(entry - (totals - costs), gamma)
        diagonal = pad(column[:, :-1], (1, 0), value=_FAR)
        entry = running_soft_min(torch.stack([column, diagonal], 2), gamma)[:, :, 1]
        columns.append(column)
    return torch.stack(columns, 2)[torch.arange(len(cost)), steps - 1, glosses - 1]
