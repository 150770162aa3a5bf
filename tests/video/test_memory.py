"""Good video is never called damaged for want of memory, and a few bytes cannot take gigabytes."""

import subprocess
import sys

import numpy as np
import pytest
from support import write_video

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

UNDER_A_CAP = """
import resource, sys, threading
from pathlib import Path
from signgloss.options import Excerpt
from signgloss.video import InputSpec, read_pictures

video, cap, field, megabytes, readers = sys.argv[1:]
spec = InputSpec(fps=10, aspect=1, resize=32, size=32, grey=False)
outcomes, gate = [], threading.Barrier(int(readers) + 1)

def read():
    gate.wait()
    try:
        outcomes.append(sum(1 for _ in read_pictures(video, spec, Excerpt())))
    except Exception as error:
        outcomes.append(type(error).__name__)

threads = [threading.Thread(target=read) for _ in range(int(readers))]
for thread in threads:
    thread.start()
used = 1024 * int(Path("/proc/self/status").read_text().partition(field)[2].split()[0])
resource.setrlimit(getattr(resource, cap), (used + int(megabytes) * 2**20,) * 2)
gate.wait()
for thread in threads:
    thread.join()
print(*outcomes)
"""
FRAMES = 6


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    def quickly(stream):
        stream.codec_context.options = {"preset": "ultrafast"}

    pictures = [np.full((2160, 3840, 3), 90, np.uint8)] * FRAMES
    return write_video(tmp_path_factory.mktemp("large") / "a.mp4", pictures, tune=quickly)


def outcomes(video, cap, megabytes, readers):
    field = {"RLIMIT_AS": "VmSize:", "RLIMIT_DATA": "VmData:"}[cap]
    command = [
        sys.executable,
        "-c",
        UNDER_A_CAP,
        *map(str, (video, cap, field, megabytes, readers)),
    ]
    found = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert len(found) == readers
    return set(found)


@pytest.mark.parametrize("cap", ["RLIMIT_AS", "RLIMIT_DATA"])
@pytest.mark.parametrize(("megabytes", "readers"), [(10, 1), (30, 1), (200, 8)])
def test_good_video_short_of_memory_is_a_memory_error(large, cap, megabytes, readers):
    assert outcomes(large, cap, megabytes, readers) - {str(FRAMES)} == {"MemoryError"}


def test_a_cap_with_room_leaves_damage_its_name(large, tmp_path):
    content = large.read_bytes()
    middle = content.index(b"mdat") + 2000
    (holed := tmp_path / "a.mp4").write_bytes(
        content[:middle] + bytes(9000) + content[middle + 9000 :]
    )
    assert outcomes(holed, "RLIMIT_AS", 2000, 1) == {"DamagedVideoError"}
    assert outcomes(large, "RLIMIT_AS", 2000, 1) == {str(FRAMES)}
