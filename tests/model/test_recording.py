from itertools import groupby

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import FOOTAGE, seen_by, spelling

from signgloss.model.recognition import Window
from signgloss.model.recording import Recording
from signgloss.model.search.ranking import Ranking, search
from signgloss.options import Options


@given(st.integers(1, 1500), st.integers(0, 10**6))
def test_windows_are_bounded_and_their_seams_lose_and_double_no_gloss(frames, seed):
    rng = np.random.default_rng(seed)
    path = np.repeat(rng.integers(0, 4, frames), 4 * rng.integers(1, 3, frames))[:frames]
    features = np.log(np.eye(4, dtype=np.float32)[path] * 0.9996 + 0.0001)
    lengths = []

    def sequence_model(window):
        lengths.append(len(window))
        return window[::4]

    footage = FOOTAGE.model_copy(update={"sentence_frames": 100, "gloss_frames": 1000})
    reading = seen_by(sequence_model, features, footage=footage).read(None)
    assert max(lengths) <= 400
    assert reading.labels == tuple(label for label, _ in groupby(path[::4]) if label)
    assert all(path[4 * spike.start] == spike.label for spike in reading.spikes)


def test_a_stretch_knows_what_its_sentence_has_said_so_far():
    def noting(stretch):
        befores.append((stretch.before, recording.ranking.best[0].labels))
        return search(stretch, Options(), None)

    recording, befores = Recording(FOOTAGE, Ranking(noting, 1)), []
    log_probs = spelling([1, 0, 2, 0] * 15 + [0] * 12 + [3])
    for stretch in recording.stretches(log_probs, Window(range(4 * len(log_probs)), last=True)):
        recording.extend(stretch)
    *within, after_pause = befores
    assert len(within) > 1
    assert all(before == so_far for before, so_far in within)
    assert after_pause == ((), (1, 2) * 15)
