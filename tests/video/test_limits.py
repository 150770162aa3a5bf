"""What the reader will not guess or take on, in every interface."""

import io
import struct
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image
from support import COMMAND, counting, read, run, write_frames

from signgloss import Client, Limits, OptionError, Recognizer, VideoLimitError
from signgloss.video import Frame

PAST = "past the limit of 8847360 pixels"


@pytest.fixture
def bomb(tmp_path):
    """A GIF of one dot on a canvas of 16000 by 16000."""
    file = io.BytesIO()
    Image.new("P", (1, 1)).save(file, "GIF")
    content = file.getvalue()
    (path := tmp_path / "a.gif").write_bytes(
        content[:6] + struct.pack("<2H", 16000, 16000) + content[10:]
    )
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="counts kilobytes as Linux does")
def test_the_command_line_refuses_a_huge_picture_in_little_memory(bomb):
    measured = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measured, *COMMAND, "recognize", bomb, "--model", "demo"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert PAST in done.stderr
    assert int(done.stdout) < 400_000


@pytest.mark.parametrize("size", [(4096, 2200), (12000, 12000)])
def test_the_limit_on_pixels_is_the_default_everywhere(bomb, tmp_path, size):
    (folder := tmp_path / "frames").mkdir()
    Image.new("1", size).save(folder / "1.png")
    demo, client = Recognizer("demo"), Client("http://127.0.0.1:1", retry_for=0)
    for attempt in (
        lambda: read(bomb),
        lambda: read(folder, fps=10),
        lambda: demo.recognize(folder, fps=10),
        lambda: client.recognize(folder, fps=10),
        lambda: list(demo.stream([(0, (folder / "1.png").read_bytes())])),
        lambda: list(demo.stream([(0, np.zeros((2200, 4096, 3), np.uint8))])),
    ):
        with pytest.raises(VideoLimitError, match=PAST):
            attempt()


@pytest.mark.parametrize("pixels", [4096 * 2200, 2**40, float("inf")])
def test_the_limit_on_pixels_can_be_raised(tmp_path, pixels):
    (folder := tmp_path / "frames").mkdir()
    Image.new("1", (4096, 2200)).save(folder / "1.png")
    assert Recognizer("demo", limits=Limits(pixels=pixels)).recognize(folder, fps=2).duration == 0.5


def test_frames_that_a_join_squeezed_together_are_not_a_high_rate():
    def count(*squeezed):
        gaps = np.concatenate([[0.04] * 25 + [0.0001] * frames for frames in squeezed])
        picture = av.VideoFrame(2, 2)
        return len(list(Limits(fps=240).checked(Frame(picture, t, 0.04) for t in gaps.cumsum())))

    assert count(250, 250, 250, 250) == 1100
    for flood in ([700], [500] * 4):
        with pytest.raises(VideoLimitError, match="240 frames a second"):
            count(*flood)


def test_a_folder_of_frames_must_be_given_its_rate(tmp_path):
    folder = write_frames(tmp_path / "frames", counting(8))
    for recognizer in (Recognizer("demo"), Client("http://127.0.0.1:1", retry_for=0)):
        with pytest.raises(OptionError, match="fps="):
            recognizer.recognize(folder)
    assert "--fps" in run("recognize", folder, "--model", "demo", status=1).stderr
