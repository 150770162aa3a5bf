"""The answer, the same from Python, the command line and HTTP."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from signgloss.options import Box
from signgloss.video import Input


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Gloss(Frozen):
    gloss: str
    start: float = Field(description="Seconds of the input video.")
    end: float
    confidence: float = Field(description="The chance that this gloss is right.")
    uncertain: bool = Field(False, description="It may be wrong, or a sign beside it missed.")


class Candidate(Frozen):
    text: str = Field(description="The glosses, separated by spaces. Empty for no signing.")
    score: float = Field(description="Natural log of the candidate's probability.")
    confidence: float = Field(description="The chance that the whole candidate is right.")
    glosses: list[Gloss]


class ModelId(Frozen):
    name: str
    version: str = Field(description="Derived from the model's content.")


class Judged(Frozen):
    uncertain: bool = Field(description="A gloss is, or some signing has no gloss.")
    unfamiliar: bool = Field(False, description="The video is unlike the model's training corpus.")
    movement_outside: bool = Field(False, description="Much movement lies outside the region.")

    @staticmethod
    def any_of(parts: Sequence[Judged]) -> Judged:
        """The marks on a whole that is made of these."""
        marks = Judged.model_fields
        return Judged(**{mark: any(getattr(part, mark) for part in parts) for mark in marks})

    @property
    def doubt(self) -> str:
        """Why it is uncertain, in words; empty if it is not."""
        cause = "unlike the training video" if self.unfamiliar else "a sign may be wrong or missed"
        cause = "movement outside the region looked at" if self.movement_outside else cause
        return f"uncertain: {cause}" if self.uncertain else ""


class Ranked(Judged):
    candidates: list[Candidate] = Field(description="Distinct, best first, never an empty list.")

    @property
    def text(self) -> str:
        """The best candidate's glosses."""
        return self.candidates[0].text


class Segment(Ranked):
    """A stretch of signing, about a sentence long. It is uncertain if it has no gloss."""

    start: float = Field(description="In seconds.")
    end: float
    region: Box | None = Field(None, description="Looked at. Results of 0.2.0 do not say.")


class _Read(Frozen):
    model: ModelId
    duration: float = Field(description="Seconds of video that were read.")
    size: tuple[int, int] | None = Field(None, description="The picture's width and height.")
    region: Box = Field(description="The part of the picture looked at: x, y, width, height.")


class Result(Ranked, _Read):
    segments: list[Segment] = Field([], description="The video, split at its pauses.")


class Update(Judged, _Read):
    """What a live stream has shown since the last update.

    The marks are about the last sentence, and in the last update about the whole stream.
    """

    final: list[Gloss] = Field(description="They follow the earlier final ones, and never change.")
    partial: list[Gloss] = Field(description="A guess at the rest, in place of the last one.")
    done: bool = Field(False, description="The stream has ended, and this is the last update.")


class ModelInfo(ModelId):
    description: str
    glosses: list[str]
    input: Input
    device: str = Field(description="The device in use: cpu or cuda.")
    precision: str = Field(description="Of the frame encoder in use.")
    alpha: float = Field(0, description="The language model's default weight; 0 is off.")
    beta: float = Field(0, description="The default bonus for each gloss.")
    frames_encoded: float = Field(1, description="The share that the cascade encoded on dev.")
    finds_signer: bool = Field(False, description="Whether `find_signer` does anything.")


class ModelList(Frozen):
    models: list[ModelInfo] = Field(description="The default comes first.")
