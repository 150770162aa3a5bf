"""Each video's landmarks, found once and kept in the user's cache folder under its content."""

import hashlib
import io
import threading
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from signgloss.corpus.manifest import Sentence
from signgloss.files import is_dir, write_atomically
from signgloss.model.features import hands
from signgloss.model.features.hands.networks import Networks
from signgloss.model.features.hands.tracker import Tracker
from signgloss.model.search.beam import Floats
from signgloss.training.landmarks.pretrained import cache_folder, landmark_files
from signgloss.video import read_frames
from signgloss.video.decoding import named_errors
from signgloss.video.frame_folder import frame_names

_LOADING = threading.Lock()


def landmarks_of(sentence: Sentence, fps: float) -> Floats:
    """(frames, layout.WIDTH)"""
    with named_errors():
        key = f"{_tracker_version()} {_content(sentence.video)} {sentence.excerpt} {fps}"
    path = cache_folder() / "videos" / f"{hashlib.sha256(key.encode()).hexdigest()}.npy"
    with suppress(OSError, ValueError, EOFError):  # Absent or damaged; either is found again.
        kept: Floats = np.load(path)
        return kept
    with _LOADING:
        tracker = Tracker(_networks(), sentence.excerpt.crop)
    rows = np.stack([*map(tracker.track, read_frames(sentence.video, fps, sentence.excerpt))])
    np.save(content := io.BytesIO(), rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content.getvalue(), durable=False)
    return rows


@cache
def _networks() -> Networks:
    return Networks(landmark_files(), "cpu")


@cache
def _tracker_version() -> str:
    """Training must see what serving will, so any change to the tracker finds them anew."""
    sources = sorted(Path(hands.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _content(video: Path) -> list[str]:
    names = sorted(frame_names(video)) if is_dir(video) else []
    files = [video / name for name in names] or [video]
    return names + [
        _digest(file, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files
    ]


@lru_cache(maxsize=64)
def _digest(file: Path, size: int, changed: int) -> str:
    """Remembered, since a long video may have hundreds of excerpts."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
