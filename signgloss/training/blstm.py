"""Running a bidirectional LSTM over a padded batch, so that no sentence reads the padding."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def run_blstm(blstm: nn.LSTM, padded: Tensor, lengths: Tensor) -> Tensor:
    """(batch, steps, in) to (batch, steps, 2 * hidden), with zeros past each length."""
    if padded.is_cuda:
        packed = pack_padded_sequence(padded, lengths, batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(blstm(packed)[0], batch_first=True)[0]
    # A CPU has no fused kernel for packed sequences, and takes several times as long over them.
    # So each direction runs forwards, the second over sentences reversed within their lengths.
    steps = torch.arange(padded.shape[1])
    real = steps < lengths[:, None]
    order = torch.where(real, lengths[:, None] - 1 - steps, steps)[..., None]
    state = [padded.new_zeros(1, len(padded), blstm.hidden_size)] * 2

    def forwards(x: Tensor, weights: Sequence[Tensor]) -> Tensor:
        return torch.lstm(x, state, [*weights], True, 1, 0.0, torch.is_grad_enabled(), False, True)[
            0
        ]

    def reversed_(x: Tensor) -> Tensor:
        return x.gather(1, order.expand_as(x))

    for ahead, behind in zip(blstm.all_weights[::2], blstm.all_weights[1::2], strict=True):
        padded = torch.cat(
            [forwards(padded, ahead), reversed_(forwards(reversed_(padded), behind))], 2
        )
    return padded * real[..., None]
