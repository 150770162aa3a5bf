"""How long a video is, without decoding it: a release has millions of frames."""

from contextlib import closing
from pathlib import Path

from signgloss.corpus.prepare.draft import Length
from signgloss.options import Excerpt
from signgloss.video.decoding import decode, named_errors
from signgloss.video.frame_folder import frame_names
from signgloss.video.limits import Limits
from signgloss.video.opening import open_container, video_stream


def folder_length(folder: Path, fps: float) -> Length:
    with named_errors():
        frames = len(frame_names(folder))
    return Length(frames, frames / fps)


def file_length(path: Path) -> Length:
    """From the first picture on."""
    # The reader goes first. It refuses what is cut short, and anything that is not plain video.
    with closing(decode(path, Excerpt())) as frames:
        first = next(frames)
    interval = first.duration
    # A header that disagrees with the first frame is wrong, or the rate varies.
    indexed = _indexed_length(path)
    if indexed and 0.8 < interval * indexed.frames / indexed.seconds < 1.25:
        return indexed
    ends = [frame.time - first.time + interval for frame in decode(path, Excerpt())]
    return Length(len(ends), ends[-1])


def _indexed_length(path: Path) -> Length | None:
    """MP4 and AVI list their frames. Other containers only estimate."""
    with path.open("rb") as file, open_container(file, file.read(4096), Limits()) as container:
        stream = video_stream(container)
        if stream.frames and stream.duration and stream.time_base:
            return Length(stream.frames, float(stream.duration * stream.time_base))
    return None
