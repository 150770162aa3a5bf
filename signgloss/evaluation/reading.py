"""Any file that can be scored, as transcripts."""

from dataclasses import dataclass, field
from pathlib import Path

from signgloss.corpus.info import Protocol, read_protocol
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.nist import read_ctm, read_stm
from signgloss.evaluation.results import read_header, read_lines
from signgloss.evaluation.system import System
from signgloss.evaluation.transcript import Transcript
from signgloss.model.errors import CorpusError, listed
from signgloss.model.files import read_text

_NIST = {".stm": read_stm, ".ctm": read_ctm}


@dataclass(frozen=True)
class Side:
    """A reference or a hypothesis."""

    path: Path
    transcripts: list[Transcript]
    is_manifest: bool = False
    system: System | None = None
    warnings: list[str] = field(default_factory=list)

    def protocol(self) -> Protocol:
        return read_protocol(self.path.parent) if self.is_manifest else "plain"


def read_side(path: Path) -> Side:
    text = read_text(path)
    if read := _NIST.get(path.suffix.lower()):
        side = Side(path, read(path, text))
    elif text.lstrip().startswith("{") or path.suffix.lower() in (".json", ".jsonl"):
        side = _results(path, text)
    else:
        side = _manifest(path)
    if not side.transcripts:
        raise CorpusError(f"{path} lists no sentences")
    return side


def _results(path: Path, text: str) -> Side:
    header = read_header(path, text)
    lines = {at: line for at, line in read_lines(path, text).items() if not line.superseded}
    versions = sorted({line.model.version for line in lines.values() if line.model})
    return Side(
        path,
        [line.transcript(origin) for origin, line in lines.items()],
        system=header.system if header else None,
        warnings=[f"{path} mixes model versions {listed(versions)}"] if len(versions) > 1 else [],
    )


def _manifest(path: Path) -> Side:
    try:
        sentences = read_manifest(path)
    except CorpusError as error:
        if path.suffix.lower() in (".csv", ".tsv"):
            raise
        raise CorpusError(
            f"{error}\nIt was read as a manifest. The name of a NIST file ends in .stm or .ctm."
        ) from None
    return Side(path, [Transcript.of(each, path.parent) for each in sentences], is_manifest=True)
