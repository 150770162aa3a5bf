"""Finding the landmarks of real signers, however the video shows them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import pictures_of, write_hlg, write_video

from signgloss.errors import ModelError, OptionError
from signgloss.model.features.hands import drawing, layout
from signgloss.model.features.hands.drawing import draw
from signgloss.model.features.hands.layout import LEFT, RIGHT
from signgloss.model.features.hands.networks import Networks
from signgloss.model.features.hands.picture import Square, Viewer
from signgloss.model.features.hands.tracker import Tracker
from signgloss.options import Box, Excerpt
from signgloss.training.landmarks import landmark_files
from signgloss.video import Frame, decode

HEIGHT, WIDTH = 360, 640


@pytest.fixture(scope="module")
def networks(landmarks):
    return Networks(landmark_files(), "cpu")


@pytest.fixture(scope="module")
def signing(data):
    """A second of a sign in which the right hand lies above the left."""
    pictures = pictures_of(data / "speed" / "sentence-720p-30fps.mp4")[19:47:3]
    return [resized(picture, WIDTH, HEIGHT) for picture in pictures]


@pytest.fixture(scope="module")
def plain(networks, signing):
    return track(networks, as_frames(signing))


def resized(picture, width, height):
    return av.VideoFrame.from_ndarray(picture, "rgb24").to_ndarray(width=width, height=height)


def as_frames(pictures, fps=10, **reformat):
    arrays = map(np.ascontiguousarray, pictures)
    stored = (av.VideoFrame.from_ndarray(each, "rgb24").reformat(**reformat) for each in arrays)
    return [Frame(picture, index / fps, 1 / fps) for index, picture in enumerate(stored)]


def frames_of(path):
    return list(decode(path, Excerpt(), 10))


def track(networks, frames, crop=None):
    return np.array(list(map(Tracker(networks, crop).track, frames)))


def points(rows, hand):
    return rows[:, hand.points].reshape(-1, 21, 3)[..., :2]


def assert_same_hands(rows, expected, moved=lambda points: points, hands=layout.HANDS):
    """To within a hundredth of the picture's height, which is a twentieth of a hand."""
    for hand, original in zip(hands, layout.HANDS, strict=True):
        assert rows[:, hand.score].all()
        apart = np.linalg.norm(moved(points(rows, hand)) - points(expected, original), axis=2)
        assert np.median(apart) < 0.01


def test_both_hands_and_the_body_are_where_they_are_shown(plain):
    assert (plain.shape, plain.dtype) == ((10, layout.WIDTH), np.float32)
    assert plain[:, [LEFT.score, RIGHT.score, layout.BODY_FOUND]].all()
    body = plain[:, layout.BODY].reshape(-1, 15, 3)[..., :2]
    left_shoulder, right_shoulder = (body[:, each] for each in layout.SHOULDERS)
    assert (right_shoulder[:, 0] < body[:, layout.NOSE, 0]).all()
    assert (body[:, layout.NOSE, 0] < left_shoulder[:, 0]).all()
    assert (points(plain, RIGHT)[:, 0, 0] < points(plain, LEFT)[:, 0, 0]).all()
    assert (points(plain, RIGHT)[:, 9, 1] < points(plain, LEFT)[:, 9, 1]).all()


@pytest.mark.parametrize("hand", layout.HANDS)
def test_world_points_are_in_metres_along_the_pictures_axes(plain, hand):
    world = plain[:, hand.world].reshape(-1, 21, 3)
    assert np.median(np.linalg.norm(world[:, 9] - world[:, 0], axis=1)) == pytest.approx(0.09, 0.3)
    shown = plain[:, hand.points].reshape(-1, 21, 3)
    for axis in range(3):
        centred = (each[..., axis] - each[..., axis].mean(1)[:, None] for each in (world, shown))
        assert np.corrcoef(*map(np.ravel, centred))[0, 1] > 0.5


def test_a_mirrored_video_gives_mirrored_hands(networks, signing, plain):
    rows = track(networks, as_frames(picture[:, ::-1] for picture in signing))
    assert_same_hands(rows, plain, lambda p: p * (-1, 1) + (WIDTH / HEIGHT, 0), (RIGHT, LEFT))


@pytest.mark.parametrize(
    ("height", "width", "top", "left"), [(720, 1280, 340, 600), (1280, 720, 850, 0)]
)
def test_a_small_signer_is_found_off_centre(networks, signing, plain, height, width, top, left):
    margins = (top, height - HEIGHT - top), (left, width - WIDTH - left), (0, 0)
    rows = track(networks, as_frames(np.pad(picture, margins) for picture in signing))
    assert_same_hands(rows, plain, lambda p: (p * height - (left, top)) / HEIGHT)


def test_a_change_of_size_up_to_4k_changes_nothing(networks, signing, plain):
    frames = as_frames(signing)
    for index, width, height in (4, 1920, 1080), (5, 3840, 2160), (6, 3840, 2160):
        larger = frames[index].picture.reformat(width, height, "yuv420p")
        frames[index] = replace(frames[index], picture=larger)
    assert_same_hands(track(networks, frames), plain)


def test_a_change_of_shape_finds_the_signer_again(networks, signing, plain):
    rows = track(networks, as_frames([*signing[:5], *(each[:, 160:480] for each in signing[5:])]))
    assert_same_hands(rows[5:], plain[5:], lambda p: np.add(p, (160 / HEIGHT, 0)))


def test_someone_behind_is_passed_over_unless_cropped_to(networks, signing, plain):
    pictures = np.array(signing)
    for picture, other in zip(pictures, reversed(signing), strict=True):
        picture[:240, :200] = resized(np.ascontiguousarray(other[:, 170:470]), 200, 240)
    assert_same_hands(track(networks, as_frames(pictures)), plain)
    behind = track(networks, as_frames(pictures), Box(0, 0, 200, 240))
    assert_same_hands(behind, plain[::-1], lambda p: 1.5 * p + (170 / HEIGHT, 0))


def test_an_empty_room_has_nobody_before_or_after_the_signer(networks, signing, plain):
    curtain = resized(np.ascontiguousarray(signing[0][:, :180]), WIDTH, HEIGHT)
    noise = np.random.default_rng(0).normal(0, 4, (3, *curtain.shape))
    room = list((curtain + noise).clip(0, 255).astype(np.uint8))
    rows = track(networks, as_frames([*room, *signing, *room]))
    assert not rows[:3].any()
    assert_same_hands(rows[3:-3], plain)
    assert not rows[-3:].any()


def test_a_hand_is_followed_in_grey_video_without_a_face(networks, data):
    frames = frames_of(data / "isl-emergency-clips" / "HOT" / "signer01_1.mp4")
    rows = track(networks, frames)
    assert rows[:, RIGHT.score].all()
    assert not rows[:, [LEFT.score, layout.BODY_FOUND]].any()


@pytest.mark.parametrize("step", [1, 3])
def test_a_spelling_hand_keeps_its_side_at_15_and_5_fps(networks, data, step):
    frames = frames_of(data / "fingerspelling" / "clips" / "Z" / "signer0_1.mp4")
    rows = track(networks, frames[15:39:step])
    assert rows[:, RIGHT.score].all()
    assert not rows[:, LEFT.score].any()


def test_threads_that_share_the_networks_get_the_same_rows(networks, signing, plain):
    with ThreadPoolExecutor(3) as pool:
        for rows in pool.map(lambda end: track(networks, as_frames(signing[:end])), (4, 7, 10)):
            np.testing.assert_array_equal(rows, plain[: len(rows)])


def test_being_shown_the_next_frame_early_changes_no_landmark(networks, signing):
    frames = as_frames(signing)
    early = list(map(Tracker(networks).track, frames, [*frames[1:], None], strict=True))
    np.testing.assert_array_equal(early, track(networks, frames))


def test_a_picture_that_does_not_change_runs_no_network(networks, signing, monkeypatch):
    first, *others = as_frames([signing[0]] * 30)
    tracker = Tracker(networks)
    row = tracker.track(first)
    monkeypatch.setattr(networks, "_graphs", {})
    assert all((tracker.track(frame) == row).all() for frame in others)


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (301, 3)])
def test_a_sliver_of_a_picture_has_nobody(networks, shape):
    pictures = np.random.default_rng(0).integers(0, 256, (2, *shape, 3), np.uint8)
    assert not track(networks, as_frames(pictures, format="yuv420p")).any()


def test_missing_networks_are_named():
    with pytest.raises(ModelError, match=r"lacks its landmark networks: .*hand-landmarks\.onnx"):
        Networks({}, "cpu")


def ramps():
    """A 96x64 picture whose red says x and whose green says y."""
    y, x = np.indices((64, 96))
    return np.dstack([30 + 2 * x, 30 + 3 * y, np.full_like(x, 90)]).astype(np.uint8)


def assert_shows_ramps(frame, square, within=5, crop=None):
    cut = Viewer(frame, crop).show(frame).cut(square, 16, fine=True) * 255
    places = 64 * square.places((np.dstack(np.indices((16, 16))[::-1]) + 0.5) / 16) - 0.5 - 0.5j
    left, top, width, height = crop or (0, 0, 96, 64)
    x, y = places.real.clip(left, left + width - 1), places.imag.clip(top, top + height - 1)
    assert abs(cut - [30 + 2 * x, 30 + 3 * y, np.full_like(x, 90)]).max() < within


TURNED = Square(0.6 + 0.45j, 0.2 + 0.1j)


@given(
    st.complex_numbers(max_magnitude=2),
    st.complex_numbers(min_magnitude=0.01, max_magnitude=0.2),
    st.booleans(),
    st.sampled_from([None, Box(20, 10, 40, 30)]),
)
def test_a_cut_shows_the_places_of_its_square(centre, across, mirrored, crop):
    assert_shows_ramps(as_frames([ramps()])[0], Square(centre, across, mirrored), crop=crop)


@pytest.mark.parametrize(
    "stored",
    [
        *({"format": each} for each in ("yuv420p", "yuvj422p", "yuv420p10le", "nv12", "bgra")),
        {"format": "yuv420p", "dst_colorspace": "ITU709"},
        {"format": "yuv444p", "dst_color_range": "JPEG"},
    ],
    ids=str,
)
def test_colours_are_read_from_any_pixel_format(stored):
    assert_shows_ramps(as_frames([ramps()], **stored)[0], TURNED)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_cut_honours_rotation_and_mirror(tmp_path, turns, mirrored):
    stored = np.rot90(ramps()[:, ::-1] if mirrored else ramps(), -turns)

    def turn(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    frame = frames_of(write_video(tmp_path / "turned.mp4", [stored], tune=turn))[0]
    assert_shows_ramps(frame, TURNED, within=9)


def test_a_cut_honours_pixel_aspect():
    assert_shows_ramps(replace(as_frames([ramps()], width=48)[0], pixel_aspect=2), TURNED)


def test_hdr_is_brought_to_the_standard_range(tmp_path):
    assert_shows_ramps(frames_of(write_hlg(tmp_path / "hlg.mp4", [ramps()]))[0], TURNED, within=25)


def test_a_crop_outside_the_picture_is_refused():
    with pytest.raises(OptionError, match="reaches outside the 96x64 picture"):
        Viewer(as_frames([ramps()])[0], Box(50, 0, 50, 50))


def test_drawing_marks_the_box_and_what_was_found_on_a_copy():
    picture, row = np.zeros((100, 200, 3), np.uint8), np.zeros(layout.WIDTH, np.float32)
    assert not draw(picture, row).any()
    row[RIGHT.score], row[RIGHT.points] = 1, np.tile((1.505, 0.255, 0), 21)
    row[RIGHT.points][-3:] = 40, 0.255, 0  # Far outside the picture.
    drawn = draw(picture, row, Box(10, 20, 30, 40))
    assert tuple(drawn[25, 150]) == drawing.RIGHT_COLOUR
    assert tuple(drawn[20, 10]) == tuple(drawn[59, 39]) == drawing.BOX_COLOUR
    assert not drawn[21:59, 11:39].any()
    assert not picture.any()
