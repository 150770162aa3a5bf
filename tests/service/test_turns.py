"""Which uploads are open at once. test_load.py has the same against a real server."""

import asyncio
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.requests import ClientDisconnect
from support import SAMPLE, counting, write_video

from signgloss.options import Excerpt
from signgloss.service.turns import Turns
from signgloss.video import Limits
from signgloss.video.extent import Extent, extent_of

SMALL, HD, UHD = 640 * 480, 1920 * 1080, 3840 * 2160
videos = st.builds(Extent, st.sampled_from([0, 30, 31, 3600]), st.sampled_from([0, SMALL, HD, UHD]))


def open_together(extents, cores=2, leaving=()):
    """The numbers of the videos that are open, each time that those before them have ended."""

    async def rounds():
        turns, opened, loop = Turns(cores), {}, asyncio.get_running_loop()

        async def upload(number, extent):
            left = loop.create_future()
            if number in leaving:
                loop.call_soon(left.set_result, None)
            async with turns.take(extent, left, trial=lambda: asyncio.sleep(0)):
                opened[number] = loop.create_future()
                await opened[number]

        tasks, found = [loop.create_task(upload(*each)) for each in enumerate(extents)], []
        while True:
            for _ in range(20):
                await asyncio.sleep(0)
            if not opened:
                break
            found.append(sorted(opened))
            while opened:
                opened.popitem()[1].set_result(None)
        assert all(task.done() for task in tasks)
        failures = {at: type(task.exception()) for at, task in enumerate(tasks) if task.exception()}
        assert failures == dict.fromkeys(set(leaving).difference(*found), ClientDisconnect)
        return found

    return asyncio.run(rounds())


@pytest.mark.parametrize(
    ("extents", "expected"),
    [
        ([(5, HD)] * 3, [[0, 1], [2]]),
        ([(5, UHD)] * 2, [[0], [1]]),
        ([(60, SMALL)] * 3, [[0, 1], [2]]),
        ([(60, HD), (60, HD), (5, HD), (5, HD)], [[0, 2, 3], [1]]),
        ([(60, SMALL), (60, HD), (60, SMALL)], [[0], [1], [2]]),
    ],
)
def test_two_cores_open_two_clips_and_two_recordings_or_one_that_is_large(extents, expected):
    assert open_together([Extent(*each) for each in extents]) == expected


@given(st.lists(videos, max_size=12), st.integers(1, 5), st.data())
def test_everyone_who_waits_gets_a_turn_in_order(extents, cores, data):
    leaving = {at for at in range(len(extents)) if data.draw(st.booleans())}
    rounds = open_together(extents, cores, leaving)
    order = [at for together in rounds for at in together]
    assert set(order) | leaving == set(range(len(extents)))
    for clips in (True, False):
        kind = [at for at in order if (extents[at].seconds <= 30) == clips]
        assert kind == sorted(kind)
        assert all(len(set(kind) & set(together)) <= cores for together in rounds)


def measured(path, limits=None, **excerpt):
    return extent_of(io.BytesIO(path.read_bytes()), Excerpt(**excerpt), limits or Limits())


@pytest.mark.parametrize("first", [0, 100])
@pytest.mark.parametrize(
    ("suffix", "mux"),
    [("mp4", {}), ("mkv", {}), ("mkv", {"live": "1"}), ("ts", {}), ("flv", {})],
    ids=["mp4", "mkv", "no length in the header", "ts", "flv"],
)
def test_the_length_is_that_of_the_excerpt_whenever_the_clock_began(tmp_path, suffix, mux, first):
    times = [first + at for at in range(61)]
    path = write_video(tmp_path / f"a.{suffix}", counting(61), 1, times=times, **mux)
    assert measured(path) == (pytest.approx(60), 32 * 32)
    assert measured(path, start=10, end=25).seconds == 15
    assert measured(path, start=50, end=500).seconds == pytest.approx(10)


def test_joined_broadcasts_and_files_with_no_times_of_showing_count_whole(tmp_path):
    part = write_video(tmp_path / "a.ts", counting(20), 1).read_bytes()
    (tmp_path / "joined.ts").write_bytes(3 * part)
    for path in (tmp_path / "joined.ts", write_video(tmp_path / "a.avi", counting(60), 1)):
        assert measured(path).seconds == pytest.approx(60, abs=3)


def test_what_is_too_long_or_no_video_does_not_wait_among_recordings(tmp_path):
    (text := tmp_path / "a.mp4").write_text("no video")
    assert measured(text) == measured(SAMPLE, Limits(seconds=1)) == Extent()
