"""MPEG-TS and MPEG-PS: joined recordings are whole, and an excerpt seeks."""

from functools import cache
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import counting, numbers, read, write_video

from signgloss import DamagedVideoError
from signgloss.options import Excerpt
from signgloss.video import decode
from signgloss.video.containers import video_file

FPS, SECONDS = 25, 6
KINDS = [
    ("ts", "libx264", {"x264-params": "open-gop=1:b-adapt=0:scenecut=0"}),
    ("m2ts", "libx264", {}),
    ("ts", "mpeg2video", {"bf": "2"}),
    ("mpg", "mpeg2video", {"bf": "2"}),
    ("vob", "mpeg2video", {}),
    # It has no whole picture to seek to.
    ("ts", "libx264", {"x264-params": "intra-refresh=1:bframes=0:keyint=40"}),
]


def recording(path, pictures, codec="libx264", begins=0, **options):
    def tune(stream):
        stream.codec_context.options = {"g": "12"} | options

    offset = {"output_ts_offset": str(begins)}
    return write_video(path, pictures, FPS, codec=codec, tune=tune, **offset).read_bytes()


def drifting(seed, frames=FPS * SECONDS):
    texture = np.random.default_rng(seed).integers(0, 255, (48, 48, 3), np.uint8)
    return [np.roll(texture, at, axis=1) // 2 + at // 2 for at in range(frames)]


def seen(source, **excerpt):
    frames = decode(source, Excerpt(**excerpt))
    return [(frame.time, frame.picture.to_ndarray().tobytes()) for frame in frames]


@pytest.fixture(scope="module")
def joined(tmp_path_factory):
    @cache
    def joined(kind):
        """Three recordings as one file, and all its frames."""
        suffix, codec, options = KINDS[kind]
        path = tmp_path_factory.mktemp("joined") / f"a.{suffix}"
        parts = [recording(path, drifting(seed), codec, **options) for seed in range(3)]
        path.write_bytes(b"".join(parts))
        frames = seen(path)
        assert [pixels for _, pixels in frames] == [p for part in parts for _, p in seen(part)]
        assert [time for time, _ in frames] == pytest.approx(np.arange(3 * FPS * SECONDS) / FPS)
        return path, frames

    return joined


@settings(max_examples=150)
@given(st.integers(0, len(KINDS) - 1), st.floats(0, 3 * SECONDS), st.booleans())
def test_an_excerpt_has_the_frames_of_decoding_from_the_start(joined, kind, start, by_path):
    path, frames = joined(kind)
    found = seen(path if by_path else path.read_bytes(), start=start, end=start + 1)
    on_show = max(time for time, _ in frames if time <= start)
    wanted = [frame for frame in frames if on_show <= frame[0] < start + 1]
    assert [frame for frame in found if on_show <= frame[0] < start + 1] == wanted


@pytest.mark.parametrize("kind", range(len(KINDS) - 1))
def test_a_late_excerpt_decodes_little(joined, kind):
    assert len(seen(joined(kind)[0], start=17, end=17.5)) < 4 * FPS


def test_a_files_excerpts_share_their_scans_until_it_changes(joined, tmp_path, monkeypatch):
    scans, scan = [], video_file._scan
    monkeypatch.setattr(video_file, "_scan", lambda *given: scans.append(1) or scan(*given))
    (path := tmp_path / "a.ts").write_bytes(joined(0)[0].read_bytes())
    for start in np.arange(8.5, 16, 0.5):
        seen(path, start=start, end=start + 0.1)
    assert len(scans) == 1
    path.write_bytes(joined(3)[0].read_bytes())
    assert seen(path, start=12)[-1] == joined(3)[1][-1]
    assert len(scans) == 2


@pytest.mark.parametrize("begins", [(0, 0), (0, 1), (0, 500), (500, 0), (30, 0)])
def test_joined_recordings_follow_each_other_whatever_their_clocks(tmp_path, begins):
    halves = counting(50)[:25], counting(50)[25:]
    parts = [
        recording(tmp_path / "a.ts", half, begins=at, crf="2", bf="0")
        for half, at in zip(halves, begins, strict=True)
    ]
    assert numbers(read(b"".join(parts), rate=FPS)) == list(range(50))


@pytest.mark.parametrize("group", ["1", "12"])
def test_lost_packets_are_not_taken_for_a_join(tmp_path, group):
    content = recording(tmp_path / "a.ts", drifting(0, 40), g=group, crf="2")
    with av.open(tmp_path / "a.ts") as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    for start, following in pairwise(starts[10:30]):
        with pytest.raises(DamagedVideoError):
            read(content[:start] + content[following:])
