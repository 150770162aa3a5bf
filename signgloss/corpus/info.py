"""corpus.json: a corpus's format version, and the rules by which it is scored."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from signgloss.errors import CorpusError
from signgloss.files import exists, read_versioned

FORMAT = 2
PLAYERS_CLOCK = 2
"""From this format on, times count from the start of the file and not from its first picture."""
INFO, LOG = "corpus.json", "prepare.log"

ScoringProtocol = Literal["plain", "phoenix2014", "phoenix2014t"]


class Splicing(BaseModel):
    """Training makes sentences from the rows of train.csv that have a single gloss."""

    model_config = ConfigDict(frozen=True)

    sentences: int = Field(ge=1, description="How many it makes for each epoch.")
    fps: float = Field(gt=0, description="The model's rate, unless the recipe gives one.")


class CorpusInfo(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    protocol: ScoringProtocol = "plain"
    splicing: Splicing | None = None

    def write(self, corpus: Path) -> None:
        text = self.model_dump_json(indent=2, exclude_none=True)
        (corpus / INFO).write_text(f"{text}\n", encoding="utf-8")


def read_info(corpus: Path) -> CorpusInfo:
    if not exists(corpus / INFO):
        return CorpusInfo(format=1)
    return read_versioned(corpus / INFO, CorpusInfo, FORMAT, CorpusError)


def read_protocol(corpus: Path) -> ScoringProtocol:
    """The protocol of a corpus folder, and so of each manifest in it."""
    return read_info(corpus).protocol
