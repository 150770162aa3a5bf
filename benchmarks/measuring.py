"""Times and tables, as the benchmarks take and print them."""

import statistics
import time

import numpy as np


def seconds(work):
    time.sleep(0.2)  # Idle threads of PyTorch and ONNX Runtime spin for a while.
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def alternating(works, repeats):
    """Each one's median seconds, and its median ratio to the first one's in the same round.

    They take turns, because a machine's speed drifts.
    """
    rounds = np.array([[seconds(work) for work in works.values()] for _ in range(repeats)])
    return zip(np.median(rounds, axis=0), np.median(rounds / rounds[:, :1], axis=0), strict=True)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def rows_over_seeds(results, *labels):
    """A row for each figure, with its mean. `results` has a dictionary for each seed."""
    for figure in results[0]:
        values = [each[figure] for each in results]
        each = ", ".join(f"{value:.2f}" for value in values)
        row(*labels, figure, f"{statistics.mean(values):.2f}", each)
