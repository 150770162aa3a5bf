"""The model folder: ONNX graphs, a vocabulary, and model.json to describe and vouch for them."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from signgloss.errors import ModelError, OptionError
from signgloss.files import is_file, read_versioned
from signgloss.model.features.cascade import Cascade
from signgloss.model.search.confidence import Calibration, Doubt
from signgloss.model.search.language_model import Fusion, LanguageModel
from signgloss.results import ModelId
from signgloss.video import Input, InputSpec
from signgloss.video.signer.framing import Framing

FORMAT = 2
BUILT_IN = ("isl-emergency", "demo")
DEFAULT_MODEL = BUILT_IN[0]

CARD = "model.json"
SEQUENCE = "sequence.onnx"
INT8_SEQUENCE = "sequence.int8.onnx"
NOVELTY = "novelty.onnx"
PROBE = "probe.npz"
LANGUAGE_MODEL = "language-model.arpa"
VOCABULARY = "vocabulary.txt"

# As a share of the features' length. Any model's change less than this in a frozen picture.
FROZEN = 0.02

Precision = Literal["fp32", "fp16", "int8"]


def encoder_file(precision: Precision) -> str:
    return f"encoder.{precision}.onnx"


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_vocabulary(folder: Path, glosses: Iterable[str]) -> None:
    (folder / VOCABULARY).write_bytes("".join(f"{gloss}\n" for gloss in glosses).encode())


class Footage(BaseModel):
    """What the training videos were like."""

    model_config = ConfigDict(frozen=True)

    input: Input
    gloss_frames: float = Field(gt=0, description="Mean frames a gloss; bounds gloss times.")
    sentence_frames: int = Field(gt=0, description="The longest sentence; sizes the window.")


class Card(Footage):
    """model.json. A field added later is optional, and absent means off."""

    format: int
    description: str
    cpu_precision: Precision
    checksums: dict[str, str]
    recipe: dict[str, Any]
    weights: str = Field("", description="The stage and epoch, or the checkpoint, they come from.")
    dev: dict[str, dict[str, int | float]] = Field(description="Error counts of each precision.")
    protocol: str = Field("plain", description="The rules by which dev was scored.")
    alpha: float = Field(0, ge=0, description="The language model's weight; 0 is off.")
    beta: float = Field(0, description="Added to the score for each gloss.")
    merges_repeats: bool = Field(False, description="Equal neighbours are read as one gloss.")
    cascade: Cascade | None = None
    calibration: Calibration | None = None
    doubt: Doubt | None = None
    stillness: float = Field(FROZEN, ge=0, description="How much still hands change the features.")
    least_white: int = Field(0, ge=0, le=255, description="A darker picture is brightened to this.")
    most_novelty: float | None = Field(None, description="Past this, a video is unfamiliar.")
    framing: Framing | None = Field(
        None, description="Of the training videos, to find a signer by."
    )
    taught: bool = Field(False, description="teach made it, and may replace it.")

    @property
    def least_format(self) -> int:
        """A model that an earlier release would read rightly stays open to it."""
        spec = self.input
        as_before = isinstance(spec, InputSpec) and not (spec.framing or spec.imported)
        return 1 if as_before and not self.merges_repeats else 2

    def write(self, folder: Path) -> None:
        (folder / CARD).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")


class ModelFolder:
    def __init__(self, model: str | os.PathLike[str]) -> None:
        """`model` is a built-in name or a path. Write ./demo for a folder with a built-in name."""
        self._path = Path(__file__).parent / "builtin" / model if model in BUILT_IN else Path(model)
        if not is_file(self._path / CARD):
            raise ModelError(
                f"{str(model)!r} is neither a built-in model ({', '.join(BUILT_IN)}) nor a folder "
                f"with {CARD}, which signgloss export writes"
            )
        self.card = read_versioned(self._path / CARD, Card, FORMAT, ModelError)
        self.glosses = self.read(VOCABULARY).decode().split()
        self.language_model = None
        if LANGUAGE_MODEL in self.card.checksums:
            arpa = self.read(LANGUAGE_MODEL).decode()
            self.language_model = LanguageModel(arpa, self._path / LANGUAGE_MODEL)
        # The card holds every other file's checksum, so it stands for the whole content.
        self._card_text = (self._path / CARD).read_bytes()
        content = json.loads(self._card_text)
        version = checksum(json.dumps(content, sort_keys=True).encode())[:8]
        self.id = ModelId(name=Path(os.path.abspath(self._path)).name, version=version)  # noqa: PTH100

    def has(self, precision: Precision) -> bool:
        return encoder_file(precision) in self.card.checksums

    @property
    def cuda_precision(self) -> Precision:
        """Export leaves an fp16 encoder out if it costs accuracy."""
        return "fp16" if self.has("fp16") else "fp32" if self.has("fp32") else "int8"

    def fusion(self, alpha: float | None = None, beta: float | None = None) -> Fusion | None:
        """None for a weight stands for the one that export chose."""
        alpha = self.card.alpha if alpha is None else alpha
        beta = self.card.beta if beta is None else beta
        if alpha and not self.language_model:
            raise OptionError(f"alpha: {self.id.name} has no language model; export it again")
        return Fusion(self.language_model, self.glosses, alpha, beta) if alpha or beta else None

    def verified_files(self) -> dict[str, bytes]:
        """Every file's content, also the encoders that this device would not load."""
        return {name: self.read(name) for name in self.card.checksums} | {CARD: self._card_text}

    def verified(self, name: str) -> Path:
        self.read(name)
        return self._path / name

    def read(self, name: str) -> bytes:
        """A file's verified content."""
        path = self._path / name
        if path.name != name:
            raise ModelError(f"{self._path / CARD} lists {name!r}, which is not a file name")
        try:
            content = path.read_bytes()
        except OSError as error:
            raise ModelError(f"{path} cannot be read: {error.strerror}") from None
        if checksum(content) != self.card.checksums.get(name):
            raise ModelError(f"{path} is damaged: its checksum is not the one in {CARD}")
        return content
