"""Taking hold of a run folder without harming what is already there."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from signgloss.corpus.clock import clock_warning, read_rows_as_0_2
from signgloss.corpus.info import read_protocol
from signgloss.corpus.manifest import RowReader, Sentence, read_rows
from signgloss.corpus.prepare.draft import SPLITS
from signgloss.model.errors import CorpusError, TrainingError
from signgloss.model.files import exists, is_dir, is_file
from signgloss.model.folder import checksum
from signgloss.training.processes import Processes
from signgloss.training.run import Plan, Run

_CACHE = ".signgloss-cache"
_LOCK = ".lock"


def reader_for(run: Run, corpus: Path) -> RowReader:
    """A run that release 0.2.0 began goes on with the glosses and frames that it began with."""
    began = run.read_info().plan.corpus_fingerprint if exists(run.info) else None
    if began and began == fingerprint(corpus, read_rows_as_0_2):
        return read_rows_as_0_2
    return read_rows


def reading_warnings(corpus: Path, read: RowReader) -> Iterator[str]:
    for split in SPLITS:
        if not exists(manifest := corpus / f"{split}.csv"):
            continue
        rows, today = read(manifest), None
        if warning := clock_warning(manifest, rows):
            yield warning
        with suppress(CorpusError):
            today = read_rows(manifest)
        if rows != today:
            yield (
                f"warning: signgloss 0.2.0 began this run and read {manifest} differently, in its "
                "times, columns or invisible characters. The run keeps that reading for as long "
                "as the manifests are unchanged. To be rid of it, train into another --out."
            )


def fingerprint(corpus: Path, read: RowReader = read_rows) -> str:
    """Changes with the rows of train and dev, the protocol or a video's size; not with a move."""
    protocol = read_protocol(corpus)
    # Dev scores under two protocols cannot be compared. A corpus without corpus.json is plain.
    digest = hashlib.sha256(b"" if protocol == "plain" else protocol.encode())
    # That of release 0.2.0 has no mark, and has the times as they are written.
    literal = read is read_rows_as_0_2
    digest.update(b"" if literal else b"reading 2")
    for split in ("train", "dev"):
        for row in read_rows(corpus / f"{split}.csv", literal=literal):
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


def refuse_other_content(run: Run, plan: Plan) -> None:
    if exists(run.info):
        changed = _differences(run.read_info().plan.model_dump(), plan.model_dump())
        if changed:
            raise TrainingError(
                f"{run.folder} holds a run with another {', '.join(changed)}; choose another --out"
            )
    elif exists(run.folder) and (is_file(run.folder) or any(_visible(run.folder))):
        raise TrainingError(f"{run.folder} already exists and is not a run; choose another --out")


@contextmanager
def claim(run: Run, plan: Plan, processes: Processes) -> Iterator[Path]:
    """Lock the folder and give the place of its cache, which outlives only an unfinished run."""
    refuse_other_content(run, plan)
    caches = run.folder / _CACHE
    cache = caches / checksum(plan.model_dump_json().encode())[:16]
    processes.wait()
    with ExitStack() as stack:
        if processes.leads:
            cache.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(run.folder / _LOCK, blocking=False))
            except Timeout:
                raise TrainingError(f"another process is training in {run.folder}") from None
            for stale in set(caches.iterdir()) - {cache}:
                shutil.rmtree(stale)
        processes.wait()
        yield cache
        processes.wait()
        if processes.leads:
            shutil.rmtree(caches)


def _visible(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith(".")]


def _differences(was: dict[str, Any], now: dict[str, Any], prefix: str = "") -> list[str]:
    found = []
    for key, value in now.items():
        if isinstance(value, dict):
            found += _differences(was[key], value, "" if key == "recipe" else f"{prefix}{key}.")
        elif value != was[key]:
            found.append(prefix + key)
    return found
