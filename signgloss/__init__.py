"""Continuous sign language recognition: video in, ranked and timed gloss candidates out."""

from signgloss.client.http import Client
from signgloss.errors import (
    CorpusError,
    DamagedVideoError,
    DeviceError,
    EmptyVideoError,
    ModelError,
    NotVideoError,
    OptionError,
    ServiceError,
    SignglossError,
    TrainingError,
    VideoError,
    VideoLimitError,
)
from signgloss.model.recognizer import Recognizer
from signgloss.options import Box
from signgloss.results import Candidate, Gloss, ModelId, ModelInfo, Result, Segment, Update
from signgloss.video import Limits

__all__ = [
    "Box",
    "Candidate",
    "Client",
    "CorpusError",
    "DamagedVideoError",
    "DeviceError",
    "EmptyVideoError",
    "Gloss",
    "Limits",
    "ModelError",
    "ModelId",
    "ModelInfo",
    "NotVideoError",
    "OptionError",
    "Recognizer",
    "Result",
    "Segment",
    "ServiceError",
    "SignglossError",
    "TrainingError",
    "Update",
    "VideoError",
    "VideoLimitError",
]
