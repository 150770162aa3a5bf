"""Taking hold of a run folder without harming what is already there."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from signgloss.errors import TrainingError
from signgloss.files import exists, is_file
from signgloss.training.runner.processes import Processes
from signgloss.training.runner.run import Plan, Run

_CACHE = ".signgloss-cache"
_LOCK = ".lock"


def check_plan(run: Run, plan: Plan) -> list[str]:
    """A run's plan may only grow longer. Returns the settings by which it has."""
    if not exists(run.info):
        if exists(run.folder) and (is_file(run.folder) or any(_visible(run.folder))):
            raise TrainingError(
                f"{run.folder} already exists and is not a run; choose another --out"
            )
        return []
    changes = _differences(run.read_info().plan.model_dump(), plan.model_dump())
    changes.pop("needs_gpu", None)
    longer = [
        key
        for key, (was, now) in changes.items()
        if key.rpartition(".")[2] in ("epochs", "rounds") and now > was
    ]
    if others := [key for key in changes if key not in longer]:
        raise TrainingError(
            f"{run.folder} holds a run with another {', '.join(others)}; choose another --out"
        )
    begun = list(dict.fromkeys(epoch.stage for epoch in run.read_state().history))
    for stage in begun:
        if _epochs_setting(stage) in {*longer} - {_epochs_setting(begun[-1])}:
            raise TrainingError(
                f"{stage} cannot be given more epochs, since later stages of {run.folder} were "
                "trained from it; choose another --out"
            )
    return longer


@contextmanager
def claim(run: Run, plan: Plan, processes: Processes) -> Iterator[Path]:
    """Lock the folder and give the place of its cache, which outlives only an unfinished run."""
    longer, cache = check_plan(run, plan), run.folder / _CACHE
    processes.wait()
    with ExitStack() as stack:
        if processes.leads:
            cache.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(run.folder / _LOCK, blocking=False))
            except Timeout:
                raise TrainingError(f"another process is training in {run.folder}") from None
            _reopen(run, longer)
            for stale in cache.glob("[0-9a-f]" * 16):  # Release 0.2.0's.
                shutil.rmtree(stale)
        processes.wait()
        yield cache
        processes.wait()
        if processes.leads:
            shutil.rmtree(cache)


def _reopen(run: Run, longer: list[str]) -> None:
    """Before run.json has the new plan, so that a kill cannot leave a stage finished too soon."""
    state = run.read_state()
    last = state.history[-1].stage if state.history else ""
    if _epochs_setting(last) not in longer:
        return
    begun = {epoch.stage for epoch in state.history}
    # The next round's alignment may be there already, made by weights that will now change.
    for path in set(run.folder.glob("alignment-*.json")) - set(map(run.alignment, begun)):
        path.unlink()
    state.finished = [name for name in state.finished if name != last]
    # A stage that was lengthened is not what a run with as many epochs from the start would make.
    state.keys.pop(last, None)
    run.save_state(state)


def _epochs_setting(stage: str) -> str:
    return f"{stage.partition(' ')[0]}.epochs"


def _visible(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith(".")]


def _differences(
    was: dict[str, Any], now: dict[str, Any], prefix: str = ""
) -> dict[str, tuple[Any, Any]]:
    found: dict[str, tuple[Any, Any]] = {}
    for key in now | was:
        if isinstance(value := now.get(key), dict):
            found |= _differences(was[key], value, "" if key == "recipe" else f"{prefix}{key}.")
        elif value != was.get(key):
            found[prefix + key] = was.get(key), value
    return found
