"""Segments of a long video, and the same signing as a live stream."""

import json
import random
import re
import signal
import struct
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    FOOTAGE,
    SAMPLE,
    SAMPLE_TEXT,
    changed_demo,
    pictures_of,
    serving,
    soon,
    spelling,
    write_video,
)
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from signgloss import (
    Client,
    DamagedVideoError,
    EmptyVideoError,
    ModelError,
    OptionError,
    Recognizer,
    ServiceError,
    VideoLimitError,
)
from signgloss.corpus.drawn.corpus import draw_sentence
from signgloss.corpus.drawn.signer import Signer
from signgloss.model.engine.sessions import Sessions
from signgloss.model.meter import Meter
from signgloss.model.search.ranking import Ranking, Stretch, search
from signgloss.model.search.segments import Segments
from signgloss.options import Options
from signgloss.video.stream import as_file

pytestmark = pytest.mark.filterwarnings("ignore:frames come faster")

PICTURES = pictures_of(SAMPLE)
JPEGS = list(map(as_file, PICTURES))
SENTENCES = ["WAVE CLAP CLAP RISE", "PEEK PEEK", "CIRCLE DROP SNIP SNIP CROSS"]


def timed(pictures, start=0):
    return [(start + at / 10, picture) for at, picture in enumerate(pictures)]


def finals(updates):
    return [gloss for update in updates for gloss in update.final]


def drawn(folder, glosses):
    draw_sentence(folder / "drawn.mp4", glosses, Signer(random.Random(1)), random.Random(2))
    return pictures_of(folder / "drawn.mp4")


@pytest.fixture(scope="module")
def with_pauses(tmp_path_factory):
    """Ten seconds of rest before, between and after the sentences."""
    folder = tmp_path_factory.mktemp("pauses")
    rest = (drawn(folder, []) * 100)[:100]
    return [p for text in SENTENCES for p in rest + drawn(folder, text.split())] + rest


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(1, 90)), min_size=1, max_size=30), st.data()
)
def test_stretches_cover_every_step_stay_short_and_split_no_gloss(runs, data):
    held = data.draw(st.booleans())
    log_probs = spelling([c for c, n in runs for _ in range(1 + n % 3 if c and not held else n)])
    cuts = data.draw(st.lists(st.integers(1, len(log_probs)), max_size=4))
    segments = Segments(FOOTAGE)
    pieces = [piece for piece in np.split(log_probs, sorted(cuts)) if len(piece)]
    stretches = [*(each for piece in pieces for each in segments.feed(piece)), segments.finish()]

    def greedy(steps):
        return [b for a, b in pairwise([0, *steps.argmax(axis=1)]) if b and a != b]

    assert sum(len(each.log_probs) for each in stretches) == len(log_probs)
    assert [label for each in stretches for label in greedy(each.log_probs)] == greedy(log_probs)
    signing = [np.flatnonzero(each.log_probs.argmax(axis=1)) for each in stretches]
    assert all(
        np.ptp(steps) <= 1.5 * FOOTAGE.sentence_frames / 4 for steps in signing if len(steps)
    )


def test_pauses_split_segments_and_add_no_glosses(demo, with_pauses, tmp_path):
    result = demo.recognize(write_video(tmp_path / "a.mp4", with_pauses))
    assert [segment.text for segment in result.segments] == SENTENCES
    best = [gloss for segment in result.segments for gloss in segment.candidates[0].glosses]
    assert best == result.candidates[0].glosses
    assert all(a.end + 8 < b.start for a, b in pairwise(result.segments))
    assert all(
        len({c.text for c in s.candidates}) == 5 and not s.uncertain for s in result.segments
    )


def test_a_sentence_is_one_segment_and_no_signing_is_none(demo, tmp_path):
    result = demo.recognize(SAMPLE)
    assert [segment.candidates for segment in result.segments] == [result.candidates]
    assert (
        demo.recognize(write_video(tmp_path / "a.mp4", (drawn(tmp_path, []) * 30)[:250])).segments
        == []
    )


def test_idle_time_does_not_clear_doubt(tmp_path):
    calibration = FOOTAGE.calibration.model_dump() | {"least_confidence": 0.2}
    calibration["sentence"] = {"slope": 1, "offset": -8, "ceiling": 1}
    doubting = Recognizer(changed_demo(tmp_path / "doubting", calibration=calibration))
    result = doubting.recognize(write_video(tmp_path / "a.mp4", PICTURES + [0 * PICTURES[0]] * 400))
    (segment,) = result.segments
    assert (result.uncertain, segment.uncertain) == (True, True)
    assert result.candidates[0].confidence <= segment.candidates[0].confidence


def test_a_long_videos_candidates_are_bounded():
    ranking = Ranking(lambda stretch: search(stretch, Options(top_k=50), None), 50)
    stretch = Stretch(spelling([0, 1, 0, 2, 3]))
    for _ in range(22):
        ranking.extend(stretch)
    assert list(map(len, [*ranking.segments, ranking.best])) == [50] * 20 + [10] * 3


def test_true_repeats_survive_every_seam(demo, tmp_path):
    glosses = [*["CLAP"] * 35, *["WAVE"] * 35]
    pictures = drawn(tmp_path, glosses)
    result = demo.recognize(tmp_path / "drawn.mp4")
    assert len(pictures) > 2 * 4 * FOOTAGE.sentence_frames
    assert result.text.split() == glosses
    assert len(result.segments) > 5
    assert [gloss.gloss for gloss in finals(demo.stream(timed(pictures)))] == glosses


def test_a_stream_shows_glosses_early_and_makes_them_final_soon(demo, with_pauses):
    updates = list(demo.stream(timed(with_pauses, start=1e9), meter=(meter := Meter())))
    glosses = finals(updates)
    assert " ".join(gloss.gloss for gloss in glosses) == " ".join(SENTENCES)
    times = [time for gloss in glosses for time in (gloss.start, gloss.end)]
    assert times == sorted(times)
    assert all(u.duration - gloss.end <= 1.6 for u in updates for gloss in u.final)
    first = next(update for update in updates if update.partial)
    assert (first.final, first.duration < glosses[0].end + 1) == ([], True)
    assert [update.done for update in updates] == [False] * (len(updates) - 1) + [True]
    changes = sum(not np.array_equal(*pair) for pair in pairwise(with_pauses))
    assert (updates[-1].partial, meter.frames) == ([], len(with_pauses))
    assert 0.9 * changes <= meter.encoded <= 1 + changes


def test_a_stream_reads_only_its_last_few_signs_again_however_long_sentences_are(
    with_pauses, tmp_path, monkeypatch
):
    lengths, read = [], Sessions.log_probs
    monkeypatch.setattr(Sessions, "log_probs", lambda s, x: lengths.append(len(x)) or read(s, x))
    card = {"sentence_frames": 1000, "doubt": None}
    updates = list(Recognizer(changed_demo(tmp_path / "model", **card)).stream(timed(with_pauses)))
    assert " ".join(gloss.gloss for gloss in finals(updates)) == " ".join(SENTENCES)
    assert max(lengths) <= 10 * FOOTAGE.gloss_frames < len(with_pauses)


def test_the_client_streams_as_the_recognizer_does(url, demo):
    client, expected = Client(url, "demo"), list(demo.stream(timed(JPEGS), crop="2,2,188,188"))
    assert " ".join(gloss.gloss for gloss in finals(expected)) == SAMPLE_TEXT
    assert not expected[-1].uncertain
    for pictures in (JPEGS, PICTURES):
        assert list(client.stream(timed(pictures), crop=(2, 2, 188, 188))) == expected
    assert list(Client(url, "isl-emergency").stream(timed(JPEGS)))[-1].unfamiliar


@pytest.mark.parametrize(
    ("frames", "options", "error", "cause"),
    [
        ([], {}, EmptyVideoError, "no frames"),
        ([(0, b"text")], {}, DamagedVideoError, "not a PNG or JPEG"),
        ([(0, JPEGS[0]), (1, JPEGS[0][:900])], {}, DamagedVideoError, "at 1.00 s"),
        ([(1, JPEGS[0]), (0, JPEGS[0])], {}, OptionError, "never fall"),
        ([(float("nan"), JPEGS[0])], {}, OptionError, "nan"),
        ([(0, PICTURES[0][..., 0])], {}, OptionError, "height, width, 3"),
        (timed(JPEGS), {"crop": "0,0,999,9"}, OptionError, "outside"),
        (timed(JPEGS), {"start": 1}, OptionError, "do not apply"),
    ],
)
def test_a_bad_stream_raises_the_same_error_here_and_served(
    url, demo, frames, options, error, cause
):
    for recognizer in (demo, Client(url, "demo")):
        with pytest.raises(error, match=cause):
            list(recognizer.stream(frames, **options))
    soon(lambda: not url.metric("signgloss_queue_requests"))


@contextmanager
def open_stream(url, hello, **options):
    with connect(f"{url.replace('http', 'ws')}/v1/stream", max_queue=None, **options) as socket:
        socket.send(hello if isinstance(hello, str | bytes) else json.dumps(hello))
        yield socket


def refusal(url, hello, **options):
    with open_stream(url, hello, **options) as socket:
        status = json.loads(socket.recv())["problem"]["status"]
        with pytest.raises(ConnectionClosed):
            socket.recv()
    return status


def test_a_client_that_sends_too_fast_is_told_and_loses_nothing(url):
    with open_stream(url, {"model": "demo"}) as socket:
        for time, jpeg in timed(JPEGS * 3):
            socket.send(struct.pack(">d", time) + jpeg)
        socket.send('{"type": "end"}')
        messages = list(map(json.loads, socket))
    assert (messages[0]["type"], messages[0]["fps"]) == ("ready", 10)
    assert "too_fast" in {message["type"] for message in messages}
    glosses = [gloss["gloss"] for message in messages for gloss in message.get("final", [])]
    assert glosses == SAMPLE_TEXT.split() * 3
    soon(lambda: re.search(rf'"/v1/stream".*"demo".*"frames": {3 * len(JPEGS)}}}', url.log()))


def test_a_stream_obeys_the_key_the_origin_the_slots_and_the_limits():
    key = {"key": "k"}
    with serving("demo", api_key="k", max_requests=1, stall_seconds=1, max_seconds=60) as url:
        for hello in ({}, {"key": "other"}, {"key": ["k"]}):
            assert refusal(url, hello) == 401
        assert refusal(url, key, origin="https://other.example") == 403
        for hello in (
            "[]",
            "{",
            b"bytes",
            key | {"cls": 1},
            key | {"start": 5},
            key | {"beam_width": 999},
        ):
            assert refusal(url, hello) == 422
        with open_stream(url, key, origin=url) as idle:
            assert json.loads(idle.recv())["type"] == "ready"
            assert refusal(url, key) == 503
            assert json.loads(idle.recv())["problem"]["status"] == 408
        with pytest.raises(ModelError, match="served: demo"):
            list(Client(url, "other", api_key="k").stream([]))
        with pytest.raises(ServiceError, match="needs an API key"):
            list(Client(url).stream([]))
        with pytest.raises(VideoLimitError, match="60 seconds"):
            list(Client(url, api_key="k").stream([(0, JPEGS[0]), (99, JPEGS[0])]))


def test_a_client_that_leaves_frees_its_slot(url):
    updates = Client(url, "demo").stream([(0, JPEGS[0]), (3000, JPEGS[0]), *timed(JPEGS, 3001)])
    before = url.metric("signgloss_frames_total")
    next(updates)
    updates.close()
    soon(lambda: not url.metric("signgloss_queue_requests"))
    assert url.metric("signgloss_frames_total") - before < 20_000


def test_a_stream_outlives_sigterm_and_gives_up_on_a_silent_service():
    with serving("demo") as url:
        stuck = Client(url, timeout=2).stream(timed(JPEGS * 50))
        next(stuck)
        url.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(ServiceError, match="timed out"):
                list(stuck)
        finally:
            url.process.send_signal(signal.SIGCONT)

        def frames():
            url.process.terminate()
            soon(lambda: "draining" in url.log())
            yield from timed(JPEGS)

        assert [
            gloss.gloss for gloss in finals(Client(url).stream(frames()))
        ] == SAMPLE_TEXT.split()
        assert url.process.wait(20) == 0
