"""Rounding a kernel so that its errors cancel, as in GPTQ (Frantar et al., 2023).

Neighbouring pixels are alike, so a weight's error can be made up for by the weights beside it.
How alike they are is assumed, which spares a pass over the data.
"""

import numpy as np
from numpy.typing import NDArray

# Steps on each side of zero. With 127, sums saturate on x86 processors without VNNI.
LEVELS = 64
_CORRELATION, _FAINTEST = 0.9, 1e-12


def rounded(kernel: NDArray[np.float32], *, colours: bool = False) -> NDArray[np.float32]:
    """Each filter on the steps that the quantiser will give it. Colours are alike too."""
    # The quantiser would give a filter of zeros a step of 1, and round its bias to that.
    kernel = kernel.copy()
    kernel[np.abs(kernel).max(axis=(1, 2, 3)) < _FAINTEST, 0, 0, 0] = _FAINTEST
    step = np.abs(kernel).max(axis=(1, 2, 3), keepdims=True) / LEVELS
    places = np.indices(kernel.shape[2:]).reshape(2, -1).T
    alike = _CORRELATION ** np.linalg.norm(places[:, None] - places, axis=2)
    if colours:
        alike = np.kron(np.where(np.eye(kernel.shape[1]), 1, _CORRELATION), alike)
    shares = np.linalg.cholesky(np.linalg.inv(alike), upper=True).astype(np.float32)
    exact = (kernel / step).reshape(-1, len(alike)).T
    weights = exact.copy()
    for at, row in enumerate(weights):
        # The largest weight stays as it is, because the quantiser takes the step from it.
        whole = np.where(abs(exact[at]) == LEVELS, exact[at], row.round().clip(-LEVELS, LEVELS))
        weights[at + 1 :] -= np.outer(shares[at, at + 1 :] / shares[at, at], row - whole)
        weights[at] = whole
    return np.asarray(weights.T.reshape(kernel.shape) * step, np.float32)
