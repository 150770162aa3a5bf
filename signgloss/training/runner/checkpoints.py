"""Writing down how far a run has got. The leading process writes for all."""

from collections.abc import Mapping

from torch import Tensor

from signgloss.files import exists, write_atomically
from signgloss.training.network import Network
from signgloss.training.runner.history import History
from signgloss.training.runner.run import Epoch, Run, State, kept_epoch


class Checkpoints:
    def __init__(self, run: Run, state: State, network: Network, *, leads: bool) -> None:
        self.run, self.state, self._network = run, state, network
        self._history = History(run.folder) if leads else None
        if self._history and state.history:
            self._history.update(state.history)

    def add_epoch(self, epoch: Epoch, **groups: Mapping[str, Tensor]) -> None:
        """`groups` are what the stage needs to go on from here."""
        self.state.history.append(epoch)
        if self._history:
            if kept_epoch(self.state.history) is epoch:
                self.run.save_best(self._network)
            self.run.save_checkpoint(self.state, network=self._network.state_dict(), **groups)
            self._history.update(self.state.history)

    def finish_stage(self, name: str, **groups: Mapping[str, Tensor]) -> None:
        """The network is at the stage's best epoch. `groups` let the stage be given more."""
        self.state.finished.append(name)
        if self._history:
            if not name.startswith("refine"):
                self.run.save_best(self._network, name)
            self.run.save_checkpoint(self.state, network=self._network.state_dict(), **groups)
            self._history.update(self.state.history)

    def hand_over(self, name: str, shared: Run) -> None:
        """Leave the stage that has just finished where other runs can take it."""
        if self._history and not exists(shared.checkpoint):
            _copy_alignment(name, self.run, shared)
            state = State(finished=[name], history=self.state.epochs_of(name))
            shared.save_checkpoint(state, network=self._network.state_dict())

    def take_over(self, name: str, shared: Run) -> None:
        """As if this run had trained the stage, in place of any epochs of it that it has."""
        self._network.load_state_dict(shared.read_group("network"))
        earlier = [epoch for epoch in self.state.history if epoch.stage != name]
        self.state.history = history = earlier + shared.read_state().history
        if self._history:
            _copy_alignment(name, shared, self.run)
            best = kept_epoch(history).stage
            self.run.save_best(self._network if best == name else self.run.load_best(best))
            self._history.rewind()
        self.finish_stage(name)

    def close(self) -> None:
        if self._history:
            self._history.close()


def _copy_alignment(stage: str, source: Run, target: Run) -> None:
    """Refinement is aligned by weights that it then changes, and CMA needs that alignment too."""
    if stage.startswith("refine"):
        write_atomically(target.alignment(stage), source.alignment(stage).read_bytes())
