"""Starting from an earlier run's weights when the corpus has changed."""

from signgloss.errors import TrainingError
from signgloss.text import as_shown
from signgloss.training.network import Network
from signgloss.training.recipe import Architecture
from signgloss.training.runner.run import Run

_FREE_TO_CHANGE = {"pretrained", "frozen", "dropout"}
_ROW_A_CLASS = ("sequence.classifier.", "sequence.conv_classifier.", "text.embedding.")


def check_same_network(earlier: Run, architecture: Architecture) -> None:
    was = earlier.read_info().plan.recipe.model
    changed = [
        f"model.{name}"
        for name, value in architecture
        if name not in _FREE_TO_CHANGE and value != getattr(was, name)
    ]
    if changed:
        raise TrainingError(f"{earlier.folder} was trained with another {', '.join(changed)}")


def inherit(network: Network, vocabulary: list[str], earlier: Run) -> int:
    """Copy every weight but those of glosses that came or went. Returns how many remain."""
    old_classes = {gloss: at for at, gloss in enumerate(earlier.read_info().vocabulary, 1)}
    # Release 0.2.0 kept invisible characters in a gloss.
    old_classes = {as_shown(gloss): at for gloss, at in old_classes.items()} | old_classes
    moves = {0: 0} | {at: old_classes[g] for at, g in enumerate(vocabulary, 1) if g in old_classes}
    weights = network.state_dict()
    for name, learned in earlier.load_best().state_dict().items():
        if name.startswith(_ROW_A_CLASS):
            weights[name][list(moves)] = learned[list(moves.values())]
        else:
            weights[name].copy_(learned)
    return len(moves) - 1
