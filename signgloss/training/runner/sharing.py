"""The folder in which runs keep decoded frames, features and finished stages, and share them."""

import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from signgloss.model.folder import checksum
from signgloss.progress import say
from signgloss.training.runner.processes import Processes


class Cache:
    """Each entry is a folder named after all that decides it, so none can be out of date."""

    def __init__(self, folder: Path, footage: str, processes: Processes, *, shared: bool) -> None:
        """`footage` tells the videos and how they are read. A run's own cache is not `shared`."""
        self._folder, self._footage, self._processes = folder, footage, processes
        self.shared = shared

    def key(self, *causes: object) -> str:
        own = checksum(repr((version("signgloss"), self._footage, causes)).encode())[:20]
        return self._processes.gather(own)[0]

    @contextmanager
    def entry(self, kind: str, key: str) -> Iterator[Path]:
        """No other run works on it meanwhile, so that the first does the work for all."""
        folder = self._folder / kind / key
        if self._processes.leads:
            folder.mkdir(parents=True, exist_ok=True)
            if not self.shared:
                for spent in set(folder.parent.iterdir()) - {folder}:
                    shutil.rmtree(spent)
        with ExitStack() as stack:
            waited = False
            # The processes ask together, or those that only wait would time out.
            while not all(self._processes.gather(self._lock(folder, stack))):
                if not waited:
                    say(f"Waiting for another run, which is making {folder}")
                waited = True
                time.sleep(1)
            yield folder

    def _lock(self, folder: Path, stack: ExitStack) -> bool:
        if not (self.shared and self._processes.leads):
            return True
        with suppress(Timeout):
            stack.enter_context(FileLock(folder / ".lock", blocking=False))
            return True
        return False
