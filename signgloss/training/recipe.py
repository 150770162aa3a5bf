"""Recipes: every setting of a training run, typed and validated."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from signgloss.model.errors import TrainingError, explain

DEFAULT = "quick"
_BUILT_IN = Path(__file__).with_name("recipes")


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class Architecture(_Table):
    backbone: str = Field(description="`googlenet` or a timm model name.")
    pretrained: bool | str = Field(description="ImageNet weights, random ones, or a weights file.")
    depth: int = Field(ge=0, description="How many of a timm model's stages to keep; 0 is whole.")
    resize: int = Field(ge=16, description="Side of the square that frames are scaled to.")
    size: int = Field(ge=16, description="Side of the crop that the network sees.")
    width: int = Field(ge=2, description="Channels of the temporal convolutions.")
    hidden: int = Field(ge=1, description="BLSTM units in each direction.")
    dropout: float = Field(ge=0, lt=1)
    fps: float | None = Field(None, ge=0.01, le=240, description="The corpus's, if absent.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.size > self.resize:
            raise ValueError(f"size ({self.size}) cannot exceed resize ({self.resize})")
        return self


class Augmentation(_Table):
    flip: bool = Field(description="Mirror half of the videos.")
    rotate: float = Field(ge=0, le=180, description="Degrees either way.")
    zoom: float = Field(ge=0, lt=1, description="Largest change of scale, as a share.")
    light: float = Field(ge=0, lt=1, description="Largest change of brightness, contrast, gamma.")
    drop: float = Field(ge=0, lt=1, description="Share of frames dropped.")
    stretch: float = Field(ge=0, lt=1, description="Largest change of speed, as a share.")
    empty: float = Field(ge=0, lt=1, description="Share of examples that show no signing.")


class Stage(_Table):
    epochs: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    learning_rate: float = Field(gt=0)


class CtcStage(Stage):
    frozen_views: int = Field(
        ge=0,
        description="Freeze the frame encoder and cache this many augmented encodings of each "
        "sentence. With 0 the whole network trains.",
    )
    conv_ctc: float = Field(ge=0, description="Weight of a second CTC loss on the convolutions.")


class Recipe(_Table):
    seed: int = Field(ge=0, lt=2**32)
    rounds: int = Field(ge=0, description="Times that refine and sequence follow the warm-up.")
    model: Architecture
    augment: Augmentation
    warmup: CtcStage
    refine: Stage
    sequence: CtcStage


def load_recipe(name_or_path: str = DEFAULT, settings: Sequence[str] = ()) -> Recipe:
    """The default recipe, then the named one over it, then each `KEY=VALUE` over that."""
    values = _read(DEFAULT)
    for layer in (_read(name_or_path), *map(_parse_setting, settings)):
        _overlay(values, layer)
    try:
        return Recipe.model_validate(values)
    except ValidationError as error:
        raise TrainingError(f"the recipe is not valid: {explain(error.errors())}") from None


def _read(name_or_path: str) -> dict[str, Any]:
    built_in = {path.stem: path for path in sorted(_BUILT_IN.glob("*.toml"))}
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
