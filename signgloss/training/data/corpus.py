"""A corpus's manifests, read once, as the run that uses them must read them."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from signgloss.corpus.clock import clock_warning, read_rows_as_0_2
from signgloss.corpus.info import ScoringProtocol, Splicing, read_info
from signgloss.corpus.manifest import Sentence, read_rows
from signgloss.errors import CorpusError
from signgloss.files import exists, is_dir
from signgloss.training.runner.run import RunInfo
from signgloss.video.frame_folder import NO_RATE

type Rows = list[Sentence | str]


@dataclass(frozen=True)
class Corpus:
    folder: Path
    protocol: ScoringProtocol
    rows: dict[str, Rows]
    """Each split's sentences, with what is wrong in place of a bad row. Test may be absent."""
    fingerprint: str
    """Changes with the rows of train and dev, the protocol or a video's size; not with a move."""
    splicing: Splicing | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        folder: Path,
        protocol: ScoringProtocol,
        rows: dict[str, Rows],
        splicing: Splicing | None,
    ) -> Corpus:
        mark = f"reading 2{splicing or ''}".encode()
        return cls(folder, protocol, rows, _fingerprint(protocol, rows, mark), splicing)

    def sentences(self, split: str) -> list[Sentence]:
        return [row for row in self.rows[split] if isinstance(row, Sentence)]

    def identity(self) -> str:
        """Unlike the fingerprint, it tells a copy with other pixels in files of the same size."""
        videos = [each.video for split in ("train", "dev") for each in self.sentences(split)]
        stamps = []
        for video in dict.fromkeys(videos):
            with suppress(OSError, ValueError):  # The corpus check names it.
                # Frames that are rewritten in place leave their folder's time as it was.
                frames = sorted(video.iterdir()) if is_dir(video) else []
                times = [each.stat().st_mtime_ns for each in (video, *frames[:1], *frames[-1:])]
                stamps.append((video.resolve(), times))
        return hashlib.sha256(ascii((self.fingerprint, stamps)).encode()).hexdigest()

    def warnings(self) -> Iterator[str]:
        for split, rows in self.rows.items():
            if warning := clock_warning(self.folder / f"{split}.csv", rows):
                yield warning
        yield from self.notes


def open_corpus(folder: Path, run: RunInfo | None = None) -> Corpus:
    """A `run` that release 0.2.0 began goes on with the glosses and frames that it began with."""
    info = read_info(folder)
    protocol = info.protocol
    splits = ["train", "dev", *(["test"] if exists(folder / "test.csv") else [])]
    manifests = {split: folder / f"{split}.csv" for split in splits}
    if run:
        literal = {split: read_rows(manifests[split], literal=True) for split in splits[:2]}
        if (began := _fingerprint(protocol, literal, mark=b"")) == run.plan.corpus_fingerprint:
            return _as_0_2(Corpus(folder, protocol, {}, began), manifests, run.footage.input.fps)
    rows = {split: read_rows(manifest) for split, manifest in manifests.items()}
    corpus = Corpus.of(folder, protocol, rows, info.splicing)
    # No row is left out for this: its frames are good, and `model.fps` is not their rate.
    for split in splits:
        for sentence in filter(_lacks_rate, corpus.sentences(split)):
            raise CorpusError(sentence.blame(NO_RATE))
    return corpus


def _as_0_2(corpus: Corpus, manifests: dict[str, Path], fps: float) -> Corpus:
    """That release took a folder of frames to have the model's rate."""
    rows, notes = {}, []
    for split, manifest in manifests.items():
        then, today = read_rows_as_0_2(manifest), None
        with suppress(CorpusError):
            today = read_rows(manifest)
        if then != today:
            notes.append(
                f"warning: signgloss 0.2.0 began this run and read {manifest} differently, in its "
                "times, columns or invisible characters. The run keeps that reading for as long "
                "as the manifests are unchanged. To be rid of it, train into another --out."
            )
        rows[split] = [
            replace(row, excerpt=row.excerpt.model_copy(update={"fps": fps}))
            if isinstance(row, Sentence) and _lacks_rate(row)
            else row
            for row in then
        ]
    return replace(corpus, rows=rows, notes=tuple(notes))


def _lacks_rate(sentence: Sentence) -> bool:
    with suppress(PermissionError):  # The corpus check names it.
        return not sentence.excerpt.fps and is_dir(sentence.video)
    return False


def _fingerprint(protocol: ScoringProtocol, rows: dict[str, Rows], mark: bytes) -> str:
    # Dev scores under two protocols cannot be compared. A corpus without corpus.json is plain.
    digest = hashlib.sha256((b"" if protocol == "plain" else protocol.encode()) + mark)
    for split in ("train", "dev"):
        for row in rows[split]:
            digest.update(repr((split, isinstance(row, Sentence) and _essence(row))).encode())
    return digest.hexdigest()


def _essence(sentence: Sentence) -> tuple[object, ...]:
    size, video = None, sentence.video
    # The corpus check names these. Any other error would pass for a change of the corpus.
    with suppress(PermissionError):
        if exists(video):
            size = sum(1 for _ in video.iterdir()) if is_dir(video) else video.stat().st_size
    where = sentence.excerpt.model_dump_json(exclude_defaults=True)
    return video.name, size, sentence.glosses, sentence.signer, where
