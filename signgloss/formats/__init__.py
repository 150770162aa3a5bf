"""A result as subtitles, an ELAN file or CTM, for the command line and the service alike."""

from pathlib import PurePath
from typing import Literal

from signgloss.formats.elan.writing import as_eaf
from signgloss.formats.nist import as_ctm
from signgloss.formats.subtitles import as_srt, as_vtt
from signgloss.results import Result

Format = Literal["json", "vtt", "srt", "eaf", "ctm"]

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "vtt": "text/vtt",
    "srt": "application/x-subrip",
    "eaf": "application/xml",
    "ctm": "text/plain",
}


def render(result: Result, form: Format, video: PurePath, folder: PurePath | None = None) -> str:
    """`folder` is where the file will lie. It and `video` are absolute, or it is beside `video`."""
    match form:
        case "json":
            return result.model_dump_json()
        case "vtt":
            return as_vtt(result)
        case "srt":
            return as_srt(result)
        case "eaf":
            return as_eaf(result, video, folder)
        case "ctm":
            return as_ctm(result, video.stem)
