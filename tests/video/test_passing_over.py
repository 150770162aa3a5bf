"""Leaving frames undecoded changes nothing that a model sees."""

from functools import cache
from itertools import accumulate, islice

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import counting, write_video

from signgloss import EmptyVideoError, VideoLimitError
from signgloss.options import Excerpt
from signgloss.video import InputSpec, Limits, Sampler, Shaper, decode

UNEVEN = list(accumulate(np.random.default_rng(0).choice([0.01, 0.033, 0.12], 59), initial=0))
# The suffix, the frames' times, x264's pyramid, and a size. The large one decodes on threads.
KINDS = [
    ("mp4", None, "normal", 32),
    ("mkv", None, "none", 32),
    ("mp4", UNEVEN, "none", 32),
    ("mkv", UNEVEN, "normal", 32),
    ("mkv", None, "normal", 576),
]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    @cache
    def video(kind):
        suffix, times, pyramid, side = KINDS[kind]

        def many_b_frames(stream):
            choices = f"bframes=3:b-adapt=0:scenecut=0:keyint=24:open-gop=1:b-pyramid={pyramid}"
            stream.codec_context.options = {"preset": "veryfast", "x264-params": choices}

        pictures = (np.resize(picture, (side, side, 3)) for picture in counting(60))
        path = tmp_path_factory.mktemp("video") / f"a.{suffix}"
        return write_video(path, pictures, 30, times=times, tune=many_b_frames)

    return video


def watch(path, fps, excerpt, *, passing_over):
    """The number of frames decoded, and all that comes of them."""
    sampler = Sampler(fps, excerpt)
    shaper = Shaper(InputSpec(fps=fps, aspect=1, resize=8, size=8, grey=False), excerpt.crop)
    needs = sampler.needs if passing_over else None
    frames = list(decode(path, excerpt, fps, Limits(fps=240), needs))
    try:
        pictures = [shaper.shape(frame) for frame in sampler.sample(frames)]
    except EmptyVideoError:
        pictures = []
    return len(frames), ([picture.tobytes() for picture in pictures], sampler.duration)


@given(
    st.integers(0, len(KINDS) - 1),
    st.sampled_from([1, 5, 7.5, 10, 12.5, 19, 30]),
    st.just(0) | st.floats(0, 2.2),
    st.none() | st.floats(0.01, 2),
)
def test_the_pictures_are_those_of_decoding_everything(video, kind, fps, start, length):
    excerpt = Excerpt(start=start, end=length and start + length)
    some, every = (watch(video(kind), fps, excerpt, passing_over=p)[1] for p in (True, False))
    assert some == every


@pytest.mark.parametrize("kind", range(len(KINDS)))
def test_a_slow_model_decodes_fewer_frames(video, kind):
    assert watch(video(kind), 5, Excerpt(), passing_over=True)[0] < 50


@pytest.mark.parametrize("fps", [7, 11, 13, 17])
def test_recordings_joined_end_to_end_give_the_same_pictures(video, fps):
    twice = video(len(KINDS) - 1).read_bytes() * 2
    some, every = (watch(twice, fps, Excerpt(), passing_over=p)[1] for p in (True, False))
    assert some == every
    assert every[1] == pytest.approx(4, abs=0.01)


def joined(path, source, parts):
    """Copies of a video's packets. A part is how many, and whether they keep their own times."""
    with av.open(path, "w") as target, av.open(source) as template:
        stream, start = target.add_stream_from_template(template.streams.video[0]), 0
        for count, timed in parts:
            with av.open(source) as container:
                for place, packet in enumerate(islice(container.demux(video=0), count)):
                    frame = round(1 / 30 / packet.time_base)
                    packet.pts = start * frame + (packet.pts if timed else place * frame)
                    packet.dts, packet.stream = packet.dts + start * frame, stream
                    target.mux(packet)
            start += count
    return path


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(
    "parts",
    [
        # A cut leaves a frame that is shown after the next part begins.
        *[[(kept, True), (60, True)] for kept in range(26, 31)],
        # AVI has no times of showing, so a copy from it has them in the order of storing.
        [(60, False)],
        [(60, False), (60, True)],
        [(60, True), (60, False)],
    ],
)
def test_video_copied_without_encoding_gives_the_same_pictures(video, tmp_path, suffix, parts):
    path = joined(tmp_path / f"joined.{suffix}", video(0), parts)
    for fps in (5, 7, 11):
        some, every = (watch(path, fps, Excerpt(), passing_over=p)[1] for p in (True, False))
        assert some == every


def test_the_limit_on_the_rate_counts_every_frame(tmp_path):
    def many_b_frames(stream):
        stream.codec_context.options = {"x264-params": "bframes=3:b-adapt=0:b-pyramid=none"}

    path = write_video(tmp_path / "a.mp4", counting(60) * 5, 300, tune=many_b_frames)
    with pytest.raises(VideoLimitError, match="240 frames a second"):
        watch(path, 5, Excerpt(), passing_over=True)
