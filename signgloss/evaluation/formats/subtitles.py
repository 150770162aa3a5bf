"""WebVTT and SRT."""

import html
import re
from collections.abc import Callable, Iterator

from signgloss.evaluation.formats.cues import cues
from signgloss.evaluation.formats.timeline import provenance
from signgloss.results import Result

# SRT has no escapes. A word joiner, which is not drawn, takes apart what a player would read as a
# tag, an entity, a \N or the arrow between two times.
_SRT_JOINTS = re.compile(r"(?<=[<\\])|(?<=&)(?=#?\w+;)|(?<=--)(?=>)")
# Players built on libass hide whatever is in braces, joiner or not, so look-alikes stand in.
_SRT_BRACES = str.maketrans("{}", "\u2774\u2775")


def as_vtt(result: Result) -> str:
    heading = f"WEBVTT\n\nNOTE {_vtt_text(provenance(result))}\n\n"
    return heading + "".join(_blocks(result, ".", _vtt_text))


def as_srt(result: Result) -> str:
    return "".join(_blocks(result, ",", _srt_text))


def _blocks(result: Result, point: str, escape: Callable[[str], str]) -> Iterator[str]:
    for number, cue in enumerate(cues(result), 1):
        text = escape("\n".join(cue.lines))
        yield f"{number}\n{_clock(cue.start, point)} --> {_clock(cue.end, point)}\n{text}\n\n"


def _clock(ms: int, point: str) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"


def _vtt_text(text: str) -> str:
    return html.escape(text, quote=False)


def _srt_text(text: str) -> str:
    return _SRT_JOINTS.sub("\u2060", text).translate(_SRT_BRACES)
