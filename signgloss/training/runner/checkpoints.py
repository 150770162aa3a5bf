"""Writing down how far a run has got. The leading process writes for all."""

from collections.abc import Mapping

from torch import Tensor

from signgloss.training.network import Network
from signgloss.training.runner.history import History
from signgloss.training.runner.run import Epoch, Run, State, best_epoch


class Checkpoints:
    def __init__(self, run: Run, state: State, network: Network, *, leads: bool) -> None:
        self.run, self.state, self._network = run, state, network
        self._history = History(run.folder) if leads else None
        if self._history and state.history:
            self._history.update(state.history, redraw=True)

    def add_epoch(self, epoch: Epoch, **groups: Mapping[str, Tensor]) -> None:
        """`groups` are what the stage needs to go on from here."""
        self.state.history.append(epoch)
        if self._history:
            # Until there is a score on dev, the latest weights are the best.
            if (best_epoch(self.state.history) or epoch) is epoch:
                self.run.save_best(self._network)
            self.run.save_checkpoint(self.state, network=self._network.state_dict(), **groups)
            self._history.update(self.state.history)

    def finish_stage(self, name: str) -> None:
        self.state.finished.append(name)
        if self._history:
            self.run.save_checkpoint(self.state, network=self._network.state_dict())
            self._history.update(self.state.history, redraw=True)

    def close(self) -> None:
        if self._history:
            self._history.close()
