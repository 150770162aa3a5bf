"""A reference or a hypothesis, from any file that can be scored."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from signgloss.corpus.info import INFO, ScoringProtocol, read_protocol
from signgloss.corpus.manifest import Sentence, read_manifest
from signgloss.corpus.prepare.elan.media import is_eaf
from signgloss.errors import CorpusError, listed
from signgloss.evaluation.elan import TierChoice, read_eafs
from signgloss.evaluation.protocols import evident_protocol
from signgloss.evaluation.results import given_id, read_header, read_lines
from signgloss.evaluation.system import System
from signgloss.files import exists, is_dir, read_text
from signgloss.formats.nist import read_ctm, read_stm
from signgloss.formats.utterance import Utterance

_NIST = {".stm": read_stm, ".ctm": read_ctm}


@dataclass(frozen=True)
class Side:
    """A reference or a hypothesis."""

    path: Path
    utterances: list[Utterance]
    is_manifest: bool = False
    system: System | None = None
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, manifest: Path, sentences: Iterable[Sentence]) -> Side:
        utterances = [as_utterance(each, manifest.parent) for each in sentences]
        return cls(manifest, utterances, is_manifest=True)

    def protocol(self) -> ScoringProtocol:
        """The rules that this reference is scored by, if the user names none."""
        if self.is_manifest and exists(self.path.parent / INFO):
            return read_protocol(self.path.parent)
        return evident_protocol(self.path, self.utterances)


def as_utterance(sentence: Sentence, folder: Path = Path()) -> Utterance:
    video = sentence.video
    return Utterance(
        origin=sentence.origin,
        candidates=(sentence.glosses,),
        id=given_id(sentence),
        video=video.relative_to(folder) if video.is_relative_to(folder) else video,
        folder=folder,
        excerpt=sentence.excerpt,
        signer=sentence.signer,
    )


def read_side(path: Path, tiers: TierChoice | None = None) -> Side:
    if is_eaf(path) or is_dir(path):
        utterances, warnings = read_eafs(path, tiers or TierChoice(is_reference=False))
        if not utterances:
            raise CorpusError(f"{path} is a folder, and holds no .eaf file")
        side = Side(path, utterances, warnings=warnings)
    elif read := _NIST.get(path.suffix.lower()):
        side = Side(path, read(path, read_text(path)))
    elif (text := read_text(path)).lstrip().startswith("{") or path.suffix.lower() in (
        ".json",
        ".jsonl",
    ):
        side = _results(path, text)
    else:
        side = _manifest(path)
    if not side.utterances:
        raise CorpusError(f"{path} lists no sentences")
    return side


def _results(path: Path, text: str) -> Side:
    header = read_header(path, text)
    lines = {at: line for at, line in read_lines(path, text).items() if not line.superseded}
    versions = sorted({line.model.version for line in lines.values() if line.model})
    return Side(
        path,
        [line.utterance(origin) for origin, line in lines.items()],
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
    return Side.of(path, sentences)
