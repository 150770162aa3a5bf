"""Recipes: every setting of a training run, typed and validated."""

import tomllib
from collections.abc import Sequence
from operator import not_
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from signgloss.errors import TrainingError, explain

DEFAULT = "quick"


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


def _later(off: object, description: str, **bounds: Any) -> Any:
    """Written only when it is on, since release 0.2.0 refuses a setting that it does not know."""
    return Field(off, exclude_if=not_, description=description, **bounds)


class Architecture(_Table):
    backbone: str = Field(description="`googlenet`, a timm model name, or `hands` for landmarks.")
    pretrained: bool | str = Field(description="ImageNet weights, random ones, or a weights file.")
    depth: int = Field(ge=0, description="How many of a timm model's stages to keep; 0 is whole.")
    pooling: Literal["mean", "max"] = Field(description="Over the picture, where depth is not 0.")
    frozen: float = Field(ge=0, lt=1, description="Share of pretrained weights kept as they are.")
    resize: int = Field(ge=16, description="Side of the square that frames are scaled to.")
    size: int = Field(ge=16, description="Side of the crop that the network sees.")
    width: int = Field(ge=2, description="Channels of the temporal convolutions.")
    hidden: int = Field(ge=1, description="BLSTM units in each direction.")
    shared_classifier: bool = Field(description="One classifier for convolutions and BLSTM.")
    dropout: float = Field(ge=0, lt=1)
    fps: float | None = Field(None, ge=0.01, le=240, description="The corpus's, if absent.")
    normalised_classifier: bool = _later(False, "Unit weights for each class, and no bias.")
    find_signer: bool = _later(False, "Frame every video alike.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.size > self.resize:
            raise ValueError(f"size ({self.size}) cannot exceed resize ({self.resize})")
        if self.shared_classifier and self.width != 2 * self.hidden:
            raise ValueError("shared_classifier needs width to be twice hidden")
        if self.reads_hands and self.pretrained:
            raise ValueError("the hands backbone has no pretrained weights; use --recipe hands")
        return self

    @property
    def reads_hands(self) -> bool:
        return self.backbone == "hands"

    def untrained(self) -> Self:
        """For a network whose weights are about to be loaded, so that none are downloaded."""
        return self.model_copy(update={"pretrained": False})


class Augmentation(_Table):
    flip: bool = Field(description="Mirror half of the videos.")
    rotate: float = Field(ge=0, le=180, description="Degrees either way.")
    zoom: float = Field(ge=0, lt=1, description="Largest change of scale, as a share.")
    warp: float = Field(ge=0, lt=1, description="Strength of a smooth random distortion.")
    light: float = Field(ge=0, lt=1, description="Largest change of brightness, contrast, gamma.")
    drop: float = Field(ge=0, lt=1, description="Share of frames dropped.")
    stretch: float = Field(ge=0, lt=1, description="Largest change of speed, as a share.")
    empty: float = Field(ge=0, lt=1, description="Share of examples that show no signing.")
    dim: float = _later(0, "Share of videos in dim and noisy light.", ge=0, le=1)
    still: float = _later(0, "Share of sentences in which the hands stop.", ge=0, lt=1)


class Auxiliary(_Table):
    conv_ctc: float = Field(ge=0, description="Weight of a second CTC loss on the convolutions.")
    distillation: float = Field(ge=0, description="Weight of teaching them the BLSTM's output.")


class Stage(_Table):
    epochs: int = Field(ge=1)
    batch_size: int = Field(ge=1, description="Over all processes together.")
    optimiser: Literal["adam", "adam-l2", "sgd"] = Field(
        description="`adam` decays the weights as AdamW does; the others through the gradient."
    )
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(ge=0)
    schedule: Literal["cosine", "plateau", "constant"]


class SentenceStage(Stage):
    frozen_views: int = Field(
        ge=0,
        description="Freeze the frame encoder and cache this many augmented encodings of each "
        "sentence. With 0 the whole network trains.",
    )
    sparsest: int = Field(
        1, ge=1, description="Each example shows one frame in up to this many, as the cascade may."
    )


class RefineStage(Stage):
    clip_frames: int = Field(ge=1, description="1 refines the frame encoder alone.")
    phases: int = Field(ge=1, description="Parts of each sign that are classes of their own.")
    label_smoothing: float = Field(ge=0, lt=1)


class CmaStage(SentenceStage):
    variant: Literal["full", "video", "text", "ctc"] = Field(description="The rows of Table 2.")
    weight: float = Field(ge=0, le=1, description="Lambda of equation 17.")
    max_edits: int = Field(ge=1, le=100, description="K of section 3.2.")
    gamma: float = Field(ge=0, description="The smoothing of equation 15.")
    margin: float = Field(ge=0, description="Alpha of equations 9 and 10.")
    normalise: bool = Field(description="Divide the distance by the video's length.")


class Recipe(_Table):
    seed: int = Field(ge=0)
    rounds: int = Field(ge=0, description="Times that refine and cma follow the warm-up.")
    needs_gpu: bool = _later(False, "Refuse to start on a CPU that was not asked for.")
    model: Architecture
    augment: Augmentation
    auxiliary: Auxiliary
    warmup: SentenceStage
    refine: RefineStage
    cma: CmaStage


def load_recipe(base: str | Recipe = DEFAULT, settings: Sequence[str] = ()) -> Recipe:
    """A built-in name, a TOML file or a recipe, with each `KEY=VALUE` laid over it."""
    values = base.model_dump() if isinstance(base, Recipe) else _resolve(base)
    for setting in settings:
        _overlay(values, _parse_setting(setting))
    try:
        return Recipe.model_validate(values)
    except ValidationError as error:
        raise TrainingError(f"the recipe is not valid: {explain(error.errors())}") from None


def _resolve(name_or_path: str) -> dict[str, Any]:
    """A file gives only what differs from the built-in recipe that it `extends`."""
    layer = _read(name_or_path)
    if name_or_path in _built_in() and "extends" not in layer:
        return layer
    parent = layer.pop("extends", DEFAULT)
    if parent not in list(_built_in()):
        raise TrainingError(f"extends must be one of {', '.join(_built_in())}, not {parent!r}")
    values = _resolve(parent)
    _overlay(values, layer)
    return values


def _built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}


def _read(name_or_path: str) -> dict[str, Any]:
    built_in = _built_in()
    path = built_in.get(name_or_path, Path(name_or_path))
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError:
        raise TrainingError(
            f"{name_or_path!r} is neither a readable file nor a recipe ({', '.join(built_in)})"
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TrainingError(f"{path} is not TOML in UTF-8: {error}") from None


def _parse_setting(setting: str) -> dict[str, Any]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not key or not equals:
        raise TrainingError(f"{setting!r} is not KEY=VALUE, as in warmup.epochs=10")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        # Shells eat quotes, so a bare word is a string.
        value = {"true": True, "false": False}.get(text.lower(), text)
    for name in reversed(key.split(".")):
        value = {name: value}
    return dict(value)


def _overlay(values: dict[str, Any], layer: dict[str, Any]) -> None:
    for key, value in layer.items():
        if isinstance(value, dict) and isinstance(values.get(key), dict):
            _overlay(values[key], value)
        else:
            values[key] = value
