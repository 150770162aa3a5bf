import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from support import SAMPLE, SAMPLE_TEXT, SAMPLES, pictures_of, write_video
from typer.testing import CliRunner

from signgloss import OptionError
from signgloss.cli import app
from signgloss.cli.recognize.sheet import Sheet
from signgloss.model.features.hands import layout
from signgloss.model.features.hands.drawing import BOX_COLOUR, RIGHT_COLOUR
from signgloss.options import Excerpt
from signgloss.video import read_frames


def show(picture, *arguments):
    words = ["recognize", *arguments, "--model", "demo", "--show", picture]
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return done


def extent(picture, colour):
    """Left, top, right and bottom of this colour in the first frame, which is 640 by 320."""
    y, x = np.nonzero((np.asarray(Image.open(picture))[:320, :640] == colour).all(axis=2))
    return x.min(), y.min(), x.max(), y.max()


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Stored on its side, and shown with the signer in the right half."""
    shown = [np.pad(each, ((0, 0), (192, 0), (0, 0))) for each in pictures_of(SAMPLE)]
    path, stored = tmp_path_factory.mktemp("wide") / "wide.mp4", [np.rot90(p, -1) for p in shown]
    return write_video(path, stored, tune=lambda stream: stream.set_display_rotation(90))


def test_the_region_is_drawn_on_six_upright_frames(wide, tmp_path):
    done = show(picture := tmp_path / "seen.png", wide, "--crop", "192,0,192,192")
    assert SAMPLE_TEXT in done.stdout
    assert Image.open(picture).size == (3 * 640 + 8, 2 * 320 + 4)
    assert extent(picture, BOX_COLOUR) == (320, 0, 639, 319)


def test_each_frame_has_the_region_that_was_found_for_it(tmp_path):
    sides = [((0, 0), pad, (0, 0)) for pad in ((0, 192), (192, 0))]
    pictures = pictures_of(SAMPLE)
    moving = [np.pad(each, side) for side in sides for each in pictures + pictures[-1:] * 20]
    show(picture := tmp_path / "seen.png", write_video(tmp_path / "moving.mp4", moving))
    assert extent(picture, BOX_COLOUR) == pytest.approx((0, 0, 319, 319), abs=40)
    Image.open(picture).crop((0, 324, 640, 644)).save(later := tmp_path / "later.png")
    assert extent(later, BOX_COLOUR) == pytest.approx((320, 0, 639, 319), abs=40)


def test_landmarks_are_drawn_where_they_were_found(wide, demo, tmp_path):
    row, sheet = np.zeros(layout.WIDTH, np.float32), Sheet(picture := tmp_path / "seen.png")
    row[layout.RIGHT.score], row[layout.RIGHT.points] = 1, np.tile([1.5, 0.25, 0], 21)
    for frame in read_frames(wide, 10, Excerpt()):
        sheet.watch(frame, row)
    sheet.write(demo.recognize(wide))
    assert extent(picture, RIGHT_COLOUR) == (480, 80, 480, 80)


def test_only_its_own_untouched_picture_is_replaced(wide, tmp_path):
    picture, out = tmp_path / "seen.png", tmp_path / "out"
    show(picture, SAMPLE, "--out", out)
    first = picture.read_bytes()
    show(picture, wide)
    assert picture.read_bytes() != first
    assert "skipped" in show(picture, SAMPLE, "--out", out).stderr
    assert picture.read_bytes() == first

    edited, comments = Image.open(picture), PngImagePlugin.PngInfo()
    comments.add_text("Comment", edited.text["Comment"])
    edited.rotate(180).save(picture, pnginfo=comments)
    for content in (picture.read_bytes(), b"", b"notes"):
        picture.write_bytes(content)
        with pytest.raises(OptionError, match="is not as --show wrote it"):
            show(picture, SAMPLE)
        assert picture.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("seen.png", [SAMPLES], "one video, and there are 3"),
        ("seen.png", [SAMPLE, "--url", "unused"], "does not work with --url"),
        ("seen.mp4", [SAMPLE], "does not end in .png"),
        ("gone/seen.png", [SAMPLE], "there is no folder"),
    ],
)
def test_what_cannot_be_drawn_is_refused_first(tmp_path, name, arguments, cause):
    with pytest.raises(OptionError, match=cause):
        show(tmp_path / name, *arguments)
    assert not [*tmp_path.iterdir()]
