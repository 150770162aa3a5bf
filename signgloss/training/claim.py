"""Taking hold of a run folder without harming what is already there."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from signgloss.corpus.info import read_protocol
from signgloss.corpus.manifest import Sentence, read_rows
from signgloss.model.errors import TrainingError
from signgloss.model.files import exists, is_dir, is_file
from signgloss.model.folder import checksum
from signgloss.training.processes import Processes
from signgloss.training.run import Plan, Run

_CACHE = ".signgloss-cache"
_LOCK = ".lock"


def fingerprint(corpus: Path) -> str:
    """Changes with the rows of train and dev, the protocol or a video's size; not with a move."""
    protocol = read_protocol(corpus)
    # Dev scores under two protocols cannot be compared. A corpus without corpus.json is plain.
    digest = hashlib.sha256(b"" if protocol == "plain" else protocol.encode())
    for split in ("train", "dev"):
        for row in read_rows(corpus / f"{split}.csv"):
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
