"""Excerpts of a video whose picture starts after its sound.

A manifest's times are a player's. Release 0.2.0, whose corpora are format 1, counted from the first
picture, so a time that was written for it may be early.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from signgloss.corpus.info import INFO, LOG, PLAYERS_CLOCK, read_info
from signgloss.corpus.manifest import Sentence, read_rows
from signgloss.errors import VideoError
from signgloss.files import exists
from signgloss.video import first_picture_time

# Less than this is a fraction of a frame.
_NOTICEABLE_SECONDS = 0.01


def clock_warning(manifest: Path, rows: Iterable[Sentence | str]) -> str | None:
    """What to mend, if the manifest does not say on which clock its times are and it matters."""
    info = read_info(manifest.parent)
    if info.format >= PLAYERS_CLOCK or not (late := _late_videos(rows)):
        return None
    offsets = ", ".join(f"{video.name} by {seconds:.3f} s" for video, seconds in late.items())
    cause = f"warning: {manifest} takes excerpts of video whose picture starts late: {offsets}."
    # Of the importers, which all leave a log, only that of ELAN files writes times.
    if exists(manifest.parent / LOG):
        return (
            f"{cause} Its times came from ELAN and are a player's, so add nothing to them. But "
            "signgloss 0.2.0 trained on the wrong signs there, and may have cut off sentences "
            "near the video's end. Run signgloss prepare elan again, and train anew."
        )
    current = info.model_copy(update={"format": PLAYERS_CLOCK}).model_dump_json(exclude_unset=True)
    return (
        f"{cause} Times are read as a player shows them; signgloss 0.2.0 counted from the first "
        "picture. If these were written for 0.2.0, add that offset to each start and end, and if "
        f"they are a player's, leave them. Then save {current} as {manifest.parent / INFO}, "
        "which speaks for every manifest in its folder."
    )


def read_rows_as_0_2(manifest: Path) -> list[Sentence | str]:
    """The glosses and frames that release 0.2.0 took a manifest to mean."""
    rows = read_rows(manifest, literal=True)
    late = _late_videos(rows)
    return [row if isinstance(row, str) else _later(row, late.get(row.video, 0)) for row in rows]


def _later(sentence: Sentence, seconds: float) -> Sentence:
    if not seconds or not _is_excerpt(sentence):
        return sentence
    start, end = sentence.excerpt.start, sentence.excerpt.end
    times = {"start": start + seconds, "end": end and end + seconds}
    return replace(sentence, excerpt=sentence.excerpt.model_copy(update=times))


def _late_videos(rows: Iterable[Sentence | str]) -> dict[Path, float]:
    cut = [row.video for row in rows if isinstance(row, Sentence) and _is_excerpt(row)]
    late = {}
    for video in dict.fromkeys(cut):
        with suppress(VideoError):  # Whoever reads the video names the cause.
            if (seconds := first_picture_time(video)) >= _NOTICEABLE_SECONDS:
                late[video] = seconds
    return late


def _is_excerpt(sentence: Sentence) -> bool:
    return sentence.excerpt.start > 0 or sentence.excerpt.end is not None
