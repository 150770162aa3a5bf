"""The reader gives what a player would show."""

import csv
import io
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import counting, numbers, read, write_frames, write_hlg, write_video

from signgloss import EmptyVideoError, NotVideoError, OptionError, VideoLimitError
from signgloss.options import Excerpt
from signgloss.video import Frame, InputSpec, Limits, Sampler, Shaper, decode
from signgloss.video.frame_folder import pack_folder
from signgloss.video.geometry import Orientation

_Y, _X = np.mgrid[:96, :128]
# Red grows to the right and green downwards, so no turn or mirror of it looks the same.
SCENE = np.stack([30 + 1.5 * _X, 30 + 2 * _Y, 0 * _X + 120], axis=2).astype(np.uint8)
# A ramp looks the same after a shift of one pixel or any kind of interpolation. This does not.
DETAIL = np.random.default_rng(0).integers(0, 256, (96, 128, 1), np.uint8).repeat(3, axis=2)


def assert_shows(pictures, expected, tolerance=3):
    side = pictures.shape[1]
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(expected), "rgb24")
    assert np.abs(pictures - frame.to_ndarray(width=side, height=side)).mean() < tolerance


def test_public_files_read_as_ffmpeg_reads_them(data):
    rows = list(csv.DictReader((data / "containers/expected.csv").read_text().splitlines()))
    assert len(rows) == 19
    for row in rows:
        path = data / "containers" / row["file"]
        if row["frames"] == "0":
            with pytest.raises(NotVideoError, match="audio but no video"):
                read(path)
            continue
        sampler, decoded = Sampler(25, Excerpt()), list(decode(path, Excerpt(), 25))
        shaper = Shaper(InputSpec(fps=25, aspect=1, resize=32, size=32, grey=False), None)
        frames, size = len(decoded), Orientation.of(decoded[0].picture).display_size(decoded[0])
        pictures = [shaper.shape(frame) for frame in sampler.sample(decoded)]
        seconds = float(row["seconds"])
        assert frames == int(row["frames"]), path
        assert size == (int(row["display_width"]), int(row["display_height"])), path
        assert sampler.end - sampler.start == pytest.approx(seconds, abs=seconds / frames), path
        assert len(pictures) == pytest.approx(25 * seconds, abs=1), path


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_display_matrix_is_applied_before_the_crop(tmp_path, turns, mirrored):
    # A player turns the stored picture anticlockwise, then mirrors it.
    stored = np.rot90(SCENE[:, ::-1] if mirrored else SCENE, -turns)
    path = write_video(
        tmp_path / "a.mp4",
        [stored] * 3,
        tune=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    assert_shows(read(path), SCENE[:, 16:112])
    assert_shows(read(path, crop="71,5,40,40"), SCENE[5:45, 71:111])


def test_pixel_aspect_is_applied(tmp_path):
    def anamorphic(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    path = write_video(tmp_path / "a.mp4", [SCENE[:, ::2]] * 3, tune=anamorphic)
    assert_shows(read(path), SCENE[:, 16:112])
    assert_shows(read(path, crop="80,0,48,48"), SCENE[:48, 80:])


def test_a_crop_of_another_shape_is_trimmed_not_stretched(tmp_path):
    path = write_video(tmp_path / "a.mp4", [SCENE] * 3)
    assert_shows(read(path, crop="0,0,40,90"), SCENE[25:65, :40])
    with pytest.raises(OptionError, match="outside the 128x96 picture"):
        read(path, crop="100,0,40,40")


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize(("x", "y", "side"), [(71, 5, 32), (3, 17, 64), (40, 1, 83), (9, 50, 20)])
def test_a_crop_is_exact_and_scaled_without_aliasing(tmp_path, turns, x, y, side):
    path = write_video(
        tmp_path / "a.mov",
        [np.rot90(DETAIL, -turns)],
        codec="png",
        pix_fmt="rgb24",
        tune=lambda stream: stream.set_display_rotation(90 * turns),
    )
    part = Image.fromarray(DETAIL[y : y + side, x : x + side])
    expected = np.asarray(part.resize((32, 32), Image.Resampling.BILINEAR))
    assert np.abs(read(path, crop=(x, y, side, side))[0] - expected).mean() < 1.5


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv444p", "yuv420p10le"])
@pytest.mark.parametrize("colour_range", [1, 2])
@pytest.mark.parametrize(("matrix", "code"), [("ITU601", 6), ("ITU709", 1)])
def test_colour_range_matrix_and_depth(tmp_path, pix_fmt, colour_range, matrix, code):
    def tag(stream):
        stream.codec_context.color_range, stream.codec_context.colorspace = colour_range, code

    frame = av.VideoFrame.from_ndarray(SCENE, "rgb24")
    frame = frame.reformat(format=pix_fmt, dst_colorspace=matrix, dst_color_range=colour_range)
    path = write_video(tmp_path / "a.mp4", [frame], pix_fmt=pix_fmt, tune=tag)
    assert_shows(read(path), SCENE[:, 16:112], tolerance=2)


def test_grey_models_get_full_range_grey(tmp_path):
    path = write_video(tmp_path / "a.mp4", [np.full((32, 32, 3), v, np.uint8) for v in (0, 255)])
    pictures = read(path, grey=True)
    assert pictures.shape == (2, 32, 32, 1)
    assert pictures.mean(axis=(1, 2, 3)) == pytest.approx([0, 255], abs=1)


def test_hlg_is_mapped_to_standard_range(tmp_path):
    path = write_hlg(tmp_path / "a.mp4", [SCENE] * 2)
    assert_shows(read(path), SCENE[:, 16:112], tolerance=8)
    plain = write_video(tmp_path / "b.mp4", [SCENE] * 2)
    assert np.abs(read(path, grey=True) - read(plain, grey=True)).mean() < 8


def test_interlaced_video_shows_one_field(tmp_path):
    def interlace(stream):
        stream.codec_context.options = {"flags": "+ildct", "crf": "10"}

    combed = SCENE.copy()
    combed[1::2] = 0
    path = write_video(tmp_path / "a.mp4", [combed] * 2, pix_fmt="yuv422p", tune=interlace)
    assert_shows(read(path), SCENE[:, 16:112])


def test_joined_broadcasts_of_two_sizes_read_as_one_video(tmp_path):
    restart = {"mpegts_flags": "initial_discontinuity"}
    parts = [
        write_video(tmp_path / f"{step}.ts", [SCENE[::step, ::step]] * 10, **restart).read_bytes()
        for step in (1, 2)
    ]
    pictures = read(b"".join(parts), crop="64,0,64,64")
    assert len(pictures) == 20
    assert_shows(pictures, SCENE[:64, 64:], tolerance=4)


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        *[(suffix, "libx264") for suffix in ("mp4", "mkv", "avi", "ts", "flv")],
        *[("webm", "libvpx-vp9"), ("avi", "mpeg4"), ("mpg", "mpeg2video"), ("wmv", "wmv2")],
    ],
)
def test_resampling_and_excerpts_go_by_time(tmp_path, suffix, codec):
    def short_groups(stream):
        quality = {"crf": "2"} if codec.startswith("lib") else {}
        stream.codec_context.options = {"g": "12", "qmin": "1", "qmax": "2"} | quality

    path = write_video(tmp_path / f"a.{suffix}", counting(60), 25, codec=codec, tune=short_groups)
    assert numbers(read(path, rate=25)) == list(range(60))
    assert numbers(read(path, rate=5)) == list(range(2, 60, 5))
    assert numbers(read(path, rate=50)) == [index // 2 for index in range(120)]
    assert numbers(read(path, rate=25, start=1.6, end=2)) == list(range(40, 50))
    with pytest.raises(EmptyVideoError, match="ends before start"):
        read(path, start=3)


def sampled(times, fps):
    timed = zip(counting(len(times)), times, strict=True)
    frames = [Frame(av.VideoFrame.from_ndarray(p, "rgb24"), t, 0.1) for p, t in timed]
    return numbers(each.picture.to_ndarray() for each in Sampler(fps, Excerpt()).sample(frames))


@given(st.lists(st.integers(1, 700), max_size=30), st.sampled_from([5, 12.5, 25, 29.97]))
def test_each_slot_has_the_frame_then_on_show(gaps, fps):
    times = np.cumsum([0, *gaps]) / 1000.3
    found = sampled(times, fps)
    assert len(found) == pytest.approx(max(1, (times[-1] + 0.1) * fps), abs=0.55)
    slots = (np.arange(len(found)) + 0.45) / fps
    assert found == (np.searchsorted(times, slots, "right") - 1).tolist()


def test_a_huge_gap_in_time_is_refused_before_it_is_filled():
    with pytest.raises(VideoLimitError, match="3600 seconds"):
        sampled([0, 1e9], 25)


@pytest.mark.parametrize("suffix", ["png", "JPG"])
def test_a_folder_reads_in_natural_order_and_packs_without_loss(tmp_path, suffix):
    folder = write_frames(tmp_path / "frames", counting(24), suffix)
    (folder / f"._frame1.{suffix}").write_bytes(b"resource fork")
    (folder / "Thumbs.db").write_bytes(b"thumbnails")
    assert numbers(read(folder, fps=10)) == list(range(24))
    assert numbers(read(folder, fps=20, start=0.5)) == list(range(10, 24, 2))
    packed = io.BytesIO()
    pack_folder(folder, 29.97, packed, Limits())
    assert np.array_equal(read(packed), read(folder, fps=29.97))
