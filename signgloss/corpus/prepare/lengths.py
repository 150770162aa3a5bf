"""How long a video is, without decoding it: a release has millions of frames."""

import math
from contextlib import closing
from pathlib import Path

from signgloss.corpus.footage import look_at
from signgloss.corpus.prepare.draft import Length
from signgloss.files import is_dir
from signgloss.options import Excerpt
from signgloss.video import InputSpec, read_pictures
from signgloss.video.containers.opening import open_container, video_stream
from signgloss.video.decoding import decode, named_errors
from signgloss.video.frame_folder import folder_rate, frame_names
from signgloss.video.limits import Limits


def folder_length(folder: Path, fps: float) -> Length:
    with named_errors():
        frames = len(frame_names(folder))
    return Length(frames, frames / fps)


def excerpt_length(video: Path, excerpt: Excerpt) -> Length:
    """The reader first refuses a start past the end, or a crop outside the picture."""
    spec = InputSpec(fps=10, aspect=1, resize=16, size=16, grey=True)
    next(read_pictures(video, spec, excerpt))
    if is_dir(video):
        whole = folder_length(video, folder_rate(excerpt))
    elif excerpt.end is None:
        whole = file_length(video)
    else:
        # Of a long recording's many excerpts, none should measure all of it.
        whole = Length(round(look_at(video, excerpt).fps * excerpt.end), excerpt.end)
    seconds = max(0, min(whole.seconds, excerpt.end or math.inf) - excerpt.start)
    return Length(round(seconds * whole.frames / whole.seconds), seconds)


def file_length(path: Path, until: float | None = None) -> Length:
    """From the first picture on. If it must be decoded, that stops at the second `until`."""
    # The reader goes first. It refuses what is cut short, and anything that is not plain video.
    with closing(decode(path, Excerpt())) as frames:
        first = next(frames)
    interval = first.duration
    # A header that disagrees with the first frame is wrong, or the rate varies.
    indexed = _indexed_length(path)
    if indexed and 0.8 < interval * indexed.frames / indexed.seconds < 1.25:
        return indexed
    ends = [frame.time - first.time + interval for frame in decode(path, Excerpt(end=until))]
    return Length(len(ends), ends[-1])


def _indexed_length(path: Path) -> Length | None:
    """MP4 and AVI list their frames. Other containers only estimate."""
    with path.open("rb") as file, open_container(file, file.read(4096), Limits()) as container:
        stream = video_stream(container)
        if stream.frames and stream.duration and stream.time_base:
            return Length(stream.frames, float(stream.duration * stream.time_base))
    return None
