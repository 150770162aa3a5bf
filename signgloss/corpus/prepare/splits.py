"""Choosing dev and test where the source has none."""

import random
from collections import Counter
from collections.abc import Mapping, Set

NO_SIGNER = "it names no signer, so it may show one who is held out; name one, or pass --no-signers"

_DEV_SHARE, _TEST_SHARE = 0.15, 0.1
_FEWEST_FOR_TEST = 4


def assign_splits(groups: Mapping[str, Set[str]], seed: int) -> dict[str, str]:
    """The split of each group, such as a signer. Every gloss given with a group stays in train."""
    dev = max(1, round(_DEV_SHARE * len(groups))) if len(groups) > 1 else 0
    test = max(1, round(_TEST_SHARE * len(groups))) if len(groups) >= _FEWEST_FOR_TEST else 0
    places = ["test"] * test + ["dev"] * dev
    in_train = Counter(gloss for glosses in groups.values() for gloss in glosses)
    splits = dict.fromkeys(groups, "train")
    # A group's draw depends on its name alone, so few change sides when the source grows.
    for name in sorted(groups, key=lambda name: random.Random(f"{seed} {name!a}").random()):
        if places and all(in_train[gloss] > 1 for gloss in groups[name]):
            splits[name] = places.pop()
            in_train.subtract(groups[name])
    return splits
