"""Our beam search against flashlight-text, on generated sentences of 35 steps and 1,296 classes.

flashlight-text has no build after Python 3.12, so uv runs it in a process of its own, and downloads
such a Python if there is none. The two take turns, and each times only its search.
"""

import json
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
from uv import find_uv_bin

from signgloss.model.search.beam import beam_search

STEPS, CLASSES, CUTOFF = 35, 1296, 40


def sentence(rng, lead):
    """A gloss on every third step, `lead` nats ahead of the noise on average."""
    logits = 2 * rng.standard_normal((STEPS, CLASSES))
    likeliest = np.where(rng.random(STEPS) < 1 / 3, rng.integers(1, CLASSES, STEPS), 0)
    logits[np.arange(STEPS), likeliest] = rng.normal(lead, 2, STEPS)
    return (logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)).astype(np.float32)


def ours(log_probs, width):
    began = time.perf_counter()
    beam_search(log_probs, width, CUTOFF)
    return time.perf_counter() - began


@contextmanager
def flashlight():
    script = Path(__file__).with_name("flashlight_search.py")
    command = [find_uv_bin(), "run", "--quiet", "--script", script]
    with (
        tempfile.TemporaryDirectory() as folder,
        Popen(command, stdin=PIPE, stdout=PIPE, text=True, bufsize=1) as process,
    ):

        def theirs(log_probs, width):
            log_probs.tofile(file := f"{folder}/log_probs")
            print(json.dumps([file, STEPS, CLASSES, width, CUTOFF]), file=process.stdin)
            return float(process.stdout.readline() or sys.exit("flashlight-text did not run"))

        yield theirs


def compare(theirs):
    rng = np.random.default_rng(0)
    for name, lead in {"sure": 15, "unsure": 10}.items():
        sentences = [sentence(rng, lead) for _ in range(20)]
        for width in (10, 100):
            taken = [(ours(each, width), theirs(each, width)) for each in sentences * 3]
            own, other = (1000 * statistics.median(times) for times in zip(*taken, strict=True))
            print(f"{name}, beam {width}: {own:.2f} ms against {other:.2f} ms, {other / own:.1f}x")


if __name__ == "__main__":
    with flashlight() as theirs:
        compare(theirs)
