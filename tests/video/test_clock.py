"""Times are a player's: they run from the container's start, whenever the picture begins."""

import av
import pytest
from support import (
    SAMPLE,
    SAMPLE_TEXT,
    counting,
    numbers,
    pictures_of,
    read,
    with_sound,
    write_video,
)

from signgloss import EmptyVideoError, Recognizer
from signgloss.options import Excerpt
from signgloss.video import decode, first_picture_time

KINDS = [
    *[(suffix, "libx264", "aac") for suffix in ("mp4", "mov", "mkv", "ts", "flv")],
    ("webm", "libvpx", "libopus"),
    ("mpg", "mpeg2video", "mp2"),
]


@pytest.mark.parametrize(("suffix", "codec", "sound"), KINDS)
def test_a_late_picture_keeps_its_time_and_nothing_is_shown_before_it(
    tmp_path, suffix, codec, sound
):
    path = with_sound(tmp_path / f"a.{suffix}", counting(60), 25, codec, sound, picture_at=3)
    late = first_picture_time(path)
    assert late == pytest.approx(3, abs=0.025)
    assert numbers(read(path, rate=5)) == list(range(2, 60, 5))
    assert numbers(read(path, rate=25, start=2, end=late + 0.4)) == list(range(10))
    assert numbers(read(path, rate=25, start=late + 1.6, end=late + 2)) == list(range(40, 50))
    with pytest.raises(EmptyVideoError, match="picture begins at 3"):
        read(path, end=2.5)


@pytest.mark.parametrize("sound_at", [0, 1])
@pytest.mark.parametrize(("suffix", "codec", "sound"), [*KINDS, ("avi", "libx264", "mp2")])
def test_priming_reordering_and_late_sound_move_nothing(tmp_path, suffix, codec, sound, sound_at):
    path = with_sound(tmp_path / f"a.{suffix}", counting(60), 25, codec, sound, sound_at=sound_at)
    assert first_picture_time(path) == 0
    assert numbers(read(path, rate=25, start=1.6, end=2)) == list(range(40, 50))


def test_a_broadcast_that_begins_between_key_frames_keeps_its_times(tmp_path):
    def short_groups(stream):
        stream.codec_context.options = {"g": "20", "bf": "0", "sc_threshold": "0", "crf": "2"}

    path = write_video(tmp_path / "a.ts", counting(60), 25, tune=short_groups)
    with av.open(path) as container:
        cut = [packet.pos for packet in container.demux()][5]
    content = path.read_bytes()
    content = content[: 3 * 188] + content[cut:]
    assert first_picture_time(content) == pytest.approx(15 / 25)
    assert numbers(read(content, rate=25, start=1, end=1.2)) == list(range(30, 35))


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_webm_that_begins_between_key_frames_is_read_from_the_next(tmp_path, codec):
    def short_groups(stream):
        stream.codec_context.options = {"g": "20", "keyint_min": "20", "crf": "4"}

    whole = write_video(tmp_path / "a.webm", counting(40), 25, codec=codec, tune=short_groups)
    with av.open(whole) as source, av.open(tmp_path / "b.webm", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in list(source.demux())[5:-1]:
            packet.stream = stream
            target.mux(packet)
    assert first_picture_time(tmp_path / "b.webm") == pytest.approx(15 / 25)
    assert numbers(read(tmp_path / "b.webm", rate=25)) == list(range(20, 40))


@pytest.mark.parametrize(("suffix", "codec", "sound"), [KINDS[3], KINDS[6]])
def test_a_joined_recording_with_a_late_picture_keeps_its_time(tmp_path, suffix, codec, sound):
    path = with_sound(tmp_path / f"a.{suffix}", counting(50), 25, codec, sound, picture_at=3)
    times = [frame.time for frame in decode(path.read_bytes() * 2, Excerpt())]
    assert times[::50] == pytest.approx([3, 8], abs=0.1)


def test_a_late_picture_moves_every_time_of_the_result(tmp_path):
    demo, made = Recognizer("demo"), (pictures_of(SAMPLE), 10, "libx264", "aac")
    plain = demo.recognize(with_sound(tmp_path / "a.mp4", *made))
    late = demo.recognize(with_sound(tmp_path / "b.mp4", *made, picture_at=3))
    assert late.text == SAMPLE_TEXT
    assert late.duration == pytest.approx(plain.duration + 3)
    for was, now in zip(plain.candidates[0].glosses, late.candidates[0].glosses, strict=True):
        assert (now.start, now.end) == pytest.approx((was.start + 3, was.end + 3))
