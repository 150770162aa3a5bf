"""Randomness named after its place in the run, so that a resumed run draws what it would have."""

import random

import torch


def named_rng(*place: object) -> random.Random:
    return random.Random(repr(place))


def seeded(*place: object) -> random.Random:
    """`named_rng`, with torch's global generator seeded to match. For the main thread only."""
    rng = named_rng(*place)
    torch.manual_seed(rng.getrandbits(63))
    return rng
