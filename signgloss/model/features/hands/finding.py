"""Finding hands that are new or have moved far: at the ends of the arms, or by their palms."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from signgloss.model.features.hands.networks import LEFT, RIGHT, SIDES, Hand, Networks, Pose
from signgloss.model.features.hands.pair import Pair
from signgloss.model.features.hands.picture import Picture, Places, Snapshot, Square

_CHECK_EVERY_SECONDS = 0.55
_CELLS = 32
# Cells of the scene that changed: enough to look at once, and enough for the regular check.
_STRAY, _STIRRING = 15, 3
# A hand that is this many shoulder widths from the end of its arm is looked for again.
_OFF_ARM = 0.45
# Evidence that the sides are wrong. One hand gives at most 0.5 in a frame.
_SWAP_AT = 0.8


class _Finder:
    def __init__(self, networks: Networks, pair: Pair) -> None:
        self._networks = networks
        self._pair = pair
        self._scene: Snapshot | None = None
        self._scene_time = -math.inf

    def is_due(self, picture: Picture, time: float, unsettled: Sequence[int]) -> bool:
        """Whether a hand was lost, something else moved, or it is time to check."""
        if not self._scene or any(self._pair.hands[side] for side in unsettled):
            return True
        changed = self._scene.changed_places(picture)
        if time - self._scene_time > _CHECK_EVERY_SECONDS and len(changed) > _STIRRING:
            return True
        return len(self._unexplained(changed)) > _STRAY

    def _unexplained(self, changed: Places) -> Places:
        for hand in filter(None, self._pair.hands):
            changed = changed[abs(changed - hand.square.centre) > hand.square.side / 2]
        return changed

    def _remember(self, picture: Picture, time: float, scene: Square) -> None:
        self._scene, self._scene_time = Snapshot(picture, scene, _CELLS), time


class ArmFinder(_Finder):
    """The arm says whose hand it is, and which."""

    _pose: Pose

    def find(
        self, picture: Picture, time: float, pose: Pose | None, unsettled: Sequence[int]
    ) -> None:
        if not pose:
            return
        self._pose = pose
        chest = complex(pose.places[11:13].mean()) + 0.3j * pose.shoulders
        self._remember(picture, time, Square(chest, 3.5 * pose.shoulders))
        sought = [side for side in SIDES if side in unsettled or self._arm_has_left(pose, side)]
        guesses = self._networks.each(partial(self._at_wrist, picture, pose), sought)
        for side, hand in zip(sought, guesses, strict=True):
            self._keep(picture, pose, side, hand or self._near_wrist(picture, pose, side))
        left, right = self._pair.hands
        if left and right and self._pair.are_one():
            left_fits = left.fit - pose.gap(LEFT, left) > right.fit - pose.gap(RIGHT, right)
            self._keep(picture, pose, RIGHT if left_fits else LEFT, None)

    def _unexplained(self, changed: Places) -> Places:
        """What moved nearer to an arm without a hand than to the head or the other arm."""
        pose, hands = self._pose, self._pair.hands
        known, empty = [pose.places[0], *pose.places[11:13]], []
        for side, hand in enumerate(hands):
            arm = [pose.places[13 + side], pose.wrist(side), pose.knuckles(side)]
            if hand:
                known += [*arm, hand.square.centre, (arm[0] + hand.places[0]) / 2]
            else:
                empty += arm
        changed = super()._unexplained(changed)
        nearest = abs(changed[:, None] - [*known, *empty]).argmin(axis=1)
        return np.asarray(changed[nearest >= len(known)])

    def _arm_has_left(self, pose: Pose, side: int) -> bool:
        if hand := self._pair.hands[side]:
            return pose.gap(side, hand) > _OFF_ARM or pose.hangs(side)
        watched = self._pair.snapshots[side]
        return not watched or abs(watched.square.centre - pose.knuckles(side)) > pose.shoulders / 4

    def _at_wrist(self, picture: Picture, pose: Pose, side: int) -> Hand | None:
        if not _in_view(picture, pose, side, 0.1):
            return None
        wrist, knuckles = pose.wrist(side), pose.knuckles(side)
        size = max(5.4 * abs(knuckles - wrist), pose.shoulders)
        rough = Square.pointing(knuckles, knuckles - wrist, size).raised(0.04)
        return self._pair.read(picture, self._networks.recrop(picture, rough, side), side)

    def _near_wrist(self, picture: Picture, pose: Pose, side: int) -> Hand | None:
        """By its palm, or else where it last was."""
        if pose.hangs(side):
            return None
        last = self._pair.hands[side]
        hand = self._find_palm(picture, pose, side) if _in_view(picture, pose, side, 0.5) else None
        if not hand and last and pose.gap(side, last) < _OFF_ARM:
            hand = self._pair.read(picture, last.square, side)
        return hand

    def _find_palm(self, picture: Picture, pose: Pose, side: int) -> Hand | None:
        knuckles = pose.knuckles(side)
        palms = self._networks.palms(picture, Square(knuckles, 2 * pose.shoulders))
        for palm in sorted(palms, key=lambda palm: abs(palm.centre - knuckles)):
            near = abs(palm.centre - knuckles) < 0.6 * pose.shoulders
            if near and not _is_of(palm, self._pair.hands[1 - side]):
                return self._pair.read(picture, palm, side)
        return None

    def _keep(self, picture: Picture, pose: Pose, side: int, hand: Hand | None) -> None:
        self._pair.keep(picture, side, hand)
        if not hand and picture.holds(pose.knuckles(side), pose.shoulders / 4):
            self._pair.watch(picture, side, Square(pose.knuckles(side), 0.6 * pose.shoulders))


class PalmFinder(_Finder):
    """With no arms to go by, a hand's side is what its look and its last place suggest."""

    def __init__(self, networks: Networks, pair: Pair) -> None:
        super().__init__(networks, pair)
        self._doubt = 0.0

    def find(self, picture: Picture, time: float, unsettled: Sequence[int]) -> None:
        pair = self._pair
        if (unsettled or not all(pair.hands)) and self.is_due(picture, time, unsettled):
            last = list(pair.hands)
            palms = self._networks.palms(picture, self._where_to_look(picture))
            self._remember(picture, time, picture.square)
            for side in unsettled:
                pair.keep(picture, side, None)
            for palm in palms[:3]:
                if not all(pair.hands) and not any(_is_of(palm, hand) for hand in pair.hands):
                    self._adopt(picture, palm, last)
            for side, hand in enumerate(last):
                if hand and not pair.hands[side]:
                    self._keep(picture, side, pair.read(picture, hand.square, side))
        self._check_sides()

    def _where_to_look(self, picture: Picture) -> Square:
        """Around what moved, since small hands are lost in the whole picture."""
        changed = self._scene.changed_places(picture) if self._scene else np.array([])
        if not len(changed):
            return picture.square
        low = complex(changed.real.min(), changed.imag.min())
        span = complex(changed.real.max(), changed.imag.max()) - low
        sides = [3 * hand.square.side for hand in self._pair.hands if hand]
        side = max(1.3 * span.real, 1.3 * span.imag, picture.square.side / 3, *sides)
        return Square(low + span / 2, side) if side < picture.square.side else picture.square

    def _adopt(self, picture: Picture, palm: Square, last: Sequence[Hand | None]) -> None:
        def leaning(side: int) -> float:
            """For a palm where this hand just was, and on its usual side of the picture."""
            hand = last[side]
            nearness = 1 - abs(palm.centre - hand.square.centre) / palm.side / 1.5 if hand else 0
            across = (palm.centre - picture.square.centre).real / picture.extent.real
            return 0.6 * max(0, nearness) + 0.3 * (across if side == LEFT else -across)

        free = [side for side in SIDES if not self._pair.hands[side]]
        side = max(free, key=leaning)
        hand = self._pair.read(picture, palm, side)
        if hand and len(free) == 2 and hand.fit + leaning(side) < 1 - hand.fit + leaning(1 - side):
            side = 1 - side
            hand = self._pair.read(picture, hand.square, side)
        self._keep(picture, side, hand)

    def _keep(self, picture: Picture, side: int, hand: Hand | None) -> None:
        self._pair.keep(picture, side, hand)
        if self._pair.are_one():
            self._pair.keep(picture, side, None)

    def _check_sides(self) -> None:
        """Swap the sides once the hands have kept looking like each other's."""
        against = sum(0.5 - hand.fit for hand in self._pair.hands if hand)
        self._doubt = max(0, self._doubt + against)
        if self._doubt > _SWAP_AT:
            self._doubt = 0
            self._pair.swap()


def _in_view(picture: Picture, pose: Pose, side: int, least: float) -> bool:
    """Whether a raised hand is, with more than that visibility."""
    inside = picture.holds(pose.knuckles(side), 0.05 * pose.shoulders)
    return bool(inside and pose.visibility[15 + side] > least and not pose.hangs(side))


def _is_of(palm: Square, hand: Hand | None) -> bool:
    if not hand:
        return False
    return abs(palm.centre - hand.square.centre) < 0.25 * max(palm.side, hand.square.side)
