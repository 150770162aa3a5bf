"""Take the landmark networks from MediaPipe's wheel, for tests where Google's host is out of reach.

    python scripts/landmarks_from_wheel.py FOLDER

Then set SIGNGLOSS_LANDMARKS to the folder. The wheel is only unpacked, never installed.
"""

import subprocess
import sys
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from signgloss.training.landmarks.pretrained import SOURCES

# Later wheels no longer hold the networks.
WHEEL = "mediapipe==0.10.21 --python-version 3.12 --platform manylinux_2_28_x86_64"


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as temporary:
        download = f"-m pip download --quiet --no-deps --only-binary :all: {WHEEL}".split()
        subprocess.run([sys.executable, *download, "--dest", temporary], check=True)
        with ZipFile(next(Path(temporary).glob("*.whl"))) as wheel:
            members = {PurePosixPath(member).name: member for member in wheel.namelist()}
            for source in SOURCES.values():
                (folder / source.name).write_bytes(wheel.read(members[source.name]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
