"""What a caller can ask of a recognition.

A field of `Options` is all that an option needs. It becomes a keyword in Python, a query parameter,
a key of a stream's first message, and a command-line option with its description as help.

A field of type `tuple[str, ...]` is a repeated query parameter, and a file with an item a line on
the command line or in a form. An `alias` is its name over HTTP.
"""

from typing import Annotated, Any, NamedTuple, Self, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from signgloss.errors import OptionError, explain

MAX_BEAM_WIDTH = 200
MAX_LIST_BYTES = 2_000_000


class Box(NamedTuple):
    """A rectangle in pixels of the picture as a player shows it, from its top left corner."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def parse(cls, value: Any) -> Box:
        """Read `x,y,width,height` text, or four numbers."""
        try:
            box = cls(*map(int, value.split(",") if isinstance(value, str) else value))
        except TypeError, ValueError, OverflowError:
            raise OptionError(f"{value!r} is not x,y,width,height in whole pixels") from None
        if min(box.x, box.y) < 0 or min(box.width, box.height) < 1:
            raise OptionError(f"{box} has a negative corner or no area")
        return box

    def __str__(self) -> str:
        return ",".join(map(str, self))


class Excerpt(BaseModel):
    """Which part of a video to read."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_by_name=True
    )

    crop: Annotated[Box, PlainValidator(Box.parse)] | None = Field(
        None, description="Where the signer is: x,y,width,height in pixels."
    )
    start: float = Field(0, ge=0, le=1e7, description="Seconds into the video to start at.")
    end: float | None = Field(None, description="Seconds into the video to stop at.")
    fps: float | None = Field(
        None,
        ge=0.01,
        le=1000,
        description="Frame rate. A folder of frames needs it; files ignore it.",
    )

    @model_validator(mode="after")
    def _ends_after_start(self) -> Self:
        if self.end is not None and self.end <= self.start:
            raise ValueError(f"end ({self.end:g}) must come after start ({self.start:g})")
        return self

    @classmethod
    def checked(cls, /, **values: Any) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            raise OptionError(explain(error.errors())) from None


class Options(Excerpt):
    """The excerpt to recognise and how widely to search."""

    top_k: int = Field(5, ge=1, le=MAX_BEAM_WIDTH, description="Most candidates to return.")
    beam_width: int = Field(
        10,
        ge=1,
        le=MAX_BEAM_WIDTH,
        description="Raised to the number of candidates when that is larger.",
    )
    cutoff_top_n: int = Field(40, ge=1, description="Likeliest classes tried at each step.")
    alpha: float | None = Field(
        None, ge=0, le=10, description="Weight of the language model. Default: the model's."
    )
    beta: float | None = Field(
        None, ge=-10, le=10, description="Added to the score for each gloss. Default: the model's."
    )
    cascade: bool = Field(True, description="Skip the frames that are not needed.")
    find_signer: bool = Field(
        True, description="Look where the signing is, and not at the centre. A crop comes first."
    )
    phrases: tuple[str, ...] | None = Field(
        None, alias="phrase", description="The only sentences that may be found."
    )
    vocabulary: tuple[str, ...] | None = Field(
        None, description="The only glosses that may be found, such as `YES NO`."
    )

    @field_validator("vocabulary", mode="before")
    @classmethod
    def _may_be_one_text(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("phrases", "vocabulary")
    @classmethod
    def _as_set(cls, given: tuple[str, ...] | None, info: ValidationInfo) -> tuple[str, ...] | None:
        """Order, repeats and spacing make no difference, to a result or to what is saved of it."""
        if given is None:
            return None
        text = "\n".join(given).replace("\ufeff", "")
        if len(text.encode()) > MAX_LIST_BYTES:
            raise ValueError(f"the list is longer than the limit of {MAX_LIST_BYTES:,} bytes")
        items = text.splitlines() if info.field_name == "phrases" else text.split()
        if distinct := {" ".join(item.split()) for item in items} - {""}:
            return tuple(sorted(distinct))
        raise ValueError("the list is empty; leave it out to allow everything")

    @model_validator(mode="after")
    def _has_one_list(self) -> Self:
        if self.phrases and self.vocabulary:
            raise ValueError("give phrases or a vocabulary, not both")
        return self


class StreamOptions(Options):
    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.start or self.end or self.fps:
            raise ValueError("start, end and fps do not apply to a stream")
        return self


LISTS = {
    name: field.alias or name
    for name, field in Options.model_fields.items()
    if any(get_origin(kind) is tuple for kind in get_args(field.annotation))
}
"""The options that are lists, with their names over HTTP."""
