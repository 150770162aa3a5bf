"""The errors a caller can act on. Each message names the cause."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any


class SignglossError(Exception):
    """Base of every error signgloss raises on purpose."""


class OptionError(SignglossError, ValueError):
    """An option is malformed or does not fit the video."""


class VideoError(SignglossError):
    """The video cannot be recognised."""


class EmptyVideoError(VideoError):
    """There are no bytes, or no frames."""


class NotVideoError(VideoError):
    """The input is audio alone, a playlist, or not media at all."""


class DamagedVideoError(VideoError):
    """The video is cut short or does not decode."""


class VideoLimitError(VideoError):
    """The video is past a stated limit."""


class ModelError(SignglossError):
    """The model is unknown, damaged or in a newer format."""


class DeviceError(SignglossError):
    """ONNX Runtime or the requested device is not usable."""


class CorpusError(SignglossError):
    """A manifest, or a video it lists, is wrong."""


class TrainingError(SignglossError):
    """A recipe or run is wrong, or training or export failed one of its checks."""


class ServiceError(SignglossError):
    """The service could not be reached or did not answer as signgloss does."""


def explain(findings: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings on one line, as `field: cause`."""
    lines = []
    for finding in findings:
        field = ".".join(map(str, finding["loc"]))
        cause = finding["msg"].removeprefix("Value error, ")
        if finding["type"].endswith("_parsing"):
            cause = f"{cause.partition(',')[0]}, not {finding['input']!r}"
        lines.append(f"{field}: {cause}" if field else cause)
    return "; ".join(lines)


def listed(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def problem_type(error: type[SignglossError]) -> str:
    """The RFC 9457 `type` under which an error crosses HTTP."""
    return f"urn:signgloss:{error.__name__}"
