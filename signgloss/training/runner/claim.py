"""Taking hold of a run folder without harming what is already there."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from signgloss.errors import TrainingError
from signgloss.files import exists, is_file
from signgloss.model.folder import checksum
from signgloss.training.runner.processes import Processes
from signgloss.training.runner.run import Plan, Run

_CACHE = ".signgloss-cache"
_LOCK = ".lock"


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
    for key in now | was:
        if isinstance(value := now.get(key), dict):
            found += _differences(was[key], value, "" if key == "recipe" else f"{prefix}{key}.")
        elif value != was.get(key):
            found.append(prefix + key)
    return found
