"""Going on from an earlier run, when the corpus or the built-in recipes have changed."""

from operator import attrgetter

from signgloss.errors import TrainingError
from signgloss.text import as_shown
from signgloss.training.network import Network
from signgloss.training.recipe import Architecture, Recipe, load_recipe
from signgloss.training.runner.run import Run, RunInfo

_FREE_TO_CHANGE = {"pretrained", "frozen", "dropout"}
_ROW_A_CLASS = ("sequence.classifier.", "sequence.conv_classifier.", "text.embedding.")
# What the built-in recipes had in release 0.2.0, and what they have now.
_REVISED: dict[str, tuple[object, object]] = {
    "needs_gpu": (False, True),
    "model.backbone": ("resnet18.a1_in1k", "resnet18.tv_in1k"),
    "model.normalised_classifier": (False, True),
    "augment.stretch": (0.25, 0.4),
    "augment.dim": (0, 0.35),
    "augment.still": (0, 0.1),
    "warmup.optimiser": ("adam", "adam-l2"),
    "warmup.weight_decay": (0, 1e-4),
    "cma.optimiser": ("adam", "adam-l2"),
    "cma.weight_decay": (0, 1e-4),
    "cma.margin": (0.2, 1),
    "cma.normalise": (True, False),
}


def as_begun(recipe: Recipe, run: RunInfo, within: str = "") -> Recipe:
    """The recipe that the same command gave when this run began, for the settings `within`."""
    # Weights that were fitted to whole pictures go on with those.
    revised = {"model.find_signer": (False, True), **(_REVISED if run.format == 1 else {})}
    settings = [
        f"{key}={was}"
        for key, (was, now) in revised.items()
        if key.startswith(within)
        and [*map(attrgetter(key), (run.plan.recipe, recipe))] == [was, now]
    ]
    return load_recipe(recipe, settings)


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
