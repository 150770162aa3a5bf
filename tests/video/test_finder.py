"""Choosing a region from movement alone."""

import gc
import io
import tracemalloc
from itertools import cycle, islice

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support import FOOTAGE, SAMPLE, pictures_of

from signgloss.video import Finder, Frame, Limits, Shaper
from signgloss.video.stream import as_file, decode_stream

PICTURES = pictures_of(SAMPLE)
ROOM = np.random.default_rng(0).integers(60, 200, (22, 30, 1), np.uint8).repeat(20, 0).repeat(20, 1)


def in_room(pictures=PICTURES):
    scenes = [ROOM.repeat(3, 2) for _ in pictures]
    for scene, picture in zip(scenes, pictures, strict=True):
        scene[40:232, 30:222] = picture
    return scenes


def frames_of(pictures):
    for number, picture in enumerate(pictures):
        stored = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
        yield Frame(stored, number / 10, 0.1)


def as_png(picture):
    Image.fromarray(picture).save(file := io.BytesIO(), "png", compress_level=0)
    return file.getvalue()


def finder():
    return Finder(FOOTAGE.input, FOOTAGE.framing, None)


def regions(pictures):
    return {shot.region for shot in finder().follow(frames_of(pictures))}


def ticker(scene, number, rng):
    letters = np.random.default_rng(0).integers(0, 2, (3, 75, 1)).repeat(10, 0).repeat(8, 1)
    scene[-30:] = np.roll(255 * letters, -7 * number, axis=1)
    return scene


def passer_by(scene, number, rng):
    if 10 <= number < 25:
        scene[:, 40 * (24 - number) :][:, :60] = 250
    return scene


def hand_held(scene, number, rng):
    return np.roll(scene, rng.integers(-5, 6, 2), axis=(0, 1))


def noise(scene, number, rng):
    return (scene + rng.normal(0, 8, (*scene.shape[:2], 1))).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("disturb", [ticker, passer_by, hand_held, noise])
def test_other_movement_does_not_draw_the_region_off(disturb):
    rng, (calm,) = np.random.default_rng(0), regions(in_room())
    (found,) = regions([disturb(s, n, rng) for n, s in enumerate(in_room(2 * PICTURES))])
    assert [*calm] == pytest.approx((30, 40, 192, 192), abs=45)
    assert [*found] == pytest.approx([*calm], abs=calm.height / 4)


def test_someone_who_hardly_moves_is_not_zoomed_in_on():
    swaying = [np.roll(PICTURES[5], 2 * (number % 3), axis=1) for number in range(30)]
    for picture in swaying:
        picture[:, 70:] = PICTURES[5][:, 70:]
    assert regions(swaying) == {(0, 0, 192, 192)}


def test_a_blinking_light_is_no_signer():
    scenes = [PICTURES[5].copy() for _ in range(30)]
    for picture in scenes[::4]:
        picture[20:32, 20:32] = 255 - picture[20:32, 20:32]
    assert regions(scenes) == {(0, 0, 192, 192)}


@pytest.mark.parametrize("live", [False, True])
def test_a_long_video_keeps_one_region_and_few_frames_are_held(live):
    taken, own = [], finder()
    frames = (taken.append(f.time) or f for f in frames_of(islice(cycle(in_room()), 400)))
    shots = (own.follow_live if live else own.follow)(frames)
    seen = [(len(taken) - shot.number, shot.region) for shot in shots]
    assert max(held for held, _ in seen) <= (40 if live else 200)
    assert len({region for _, region in seen[100:]}) == 1


def test_a_streams_past_is_kept_as_it_was_sent_and_shown_again_the_same():
    sent = [(number / 10, as_file(scene)) for number, scene in enumerate(in_room())]
    frames, shaper = list(decode_stream(sent, 10, Limits())), Shaper(FOOTAGE.input, None)
    shaper.begin(frames[0])
    numbers, decoded = [], lambda: sum(type(each) is Frame for each in gc.get_objects())
    gc.collect()
    before = decoded()
    for shot in finder().follow_live(decode_stream(sent, 10, Limits())):
        if shot.number in numbers:
            assert np.array_equal(shot.picture(), shaper.shape(frames[shot.number], shot.region))
        numbers.append(shot.number)
        if shot.number == len(sent) - 1:
            assert decoded() - before <= 3
    assert len(numbers) > len(set(numbers)) == len(sent)


def test_large_files_are_not_kept_and_are_shown_again_as_far_back_as_arrays():
    scenes = [each.repeat(2, 0).repeat(2, 1) for each in in_room()]

    def shown(pictures):
        frames = decode_stream(((at / 10, each) for at, each in enumerate(pictures)), 10, Limits())
        return [(shot.number, shot.region) for shot in finder().follow_live(frames)]

    tracemalloc.start()
    try:
        found, (_, peak) = shown(map(as_png, scenes)), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 10 * len(as_png(scenes[0]))
    assert found == shown(scenes)
    assert len(found) > len(scenes)


@settings(max_examples=25)
@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 40), st.integers(0, 9))
def test_every_frame_of_any_video_comes_once_with_a_region_inside_it(width, height, count, seed):
    rng, pictures = np.random.default_rng(seed), np.zeros((count, height, width, 3), np.uint8)
    for picture in pictures:
        picture[rng.integers(height) // 3 :, rng.integers(width) // 3 :][:9, :9] = 255
    shots = list(finder().follow(frames_of(pictures)))
    assert [shot.number for shot in shots] == [*range(count)]
    for x, y, wide, high in {shot.region for shot in shots}:
        assert 0 <= x < x + wide <= width
        assert 0 <= y < y + high <= height
