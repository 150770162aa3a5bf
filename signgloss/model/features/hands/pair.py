"""The left and the right hand, as last seen."""

from dataclasses import replace
from functools import partial

from signgloss.model.features.hands.networks import SIDES, Hand, Networks
from signgloss.model.features.hands.picture import Picture, Snapshot, Square

# The landmark network's scores: worth a second look, a hand, and needing no second opinion.
_HOPEFUL, _FOUND, _SURE = 0.2, 0.5, 0.9
# Shares of a hand's snapshot that changed: in place, and where it matches best.
_STILL, _UNLIKE = 0.01, 0.4
# A hand that was this far out of its square is read again.
_MISFRAMED = 0.2
# Two hands whose points are this near, in sides of their square, are one.
_SAME = 0.13


class Pair:
    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self.hands: list[Hand | None] = [None, None]
        self.snapshots: list[Snapshot | None] = [None, None]
        """Of each hand, or of where it was looked for in vain."""

    def follow(self, picture: Picture) -> list[int]:
        """Read the hands that moved a little. Returns the sides that must be found anew."""
        stirred = [side for side in SIDES if not self._is_still(picture, side)]
        moved = [side for side in stirred if self.hands[side]]
        found = zip(moved, self._networks.each(partial(self._follow, picture), moved), strict=True)
        unsettled = sorted({*stirred} - {side for side, followed in found if followed})
        return list(SIDES) if self.are_one() else unsettled

    def _is_still(self, picture: Picture, side: int) -> bool:
        snapshot = self.snapshots[side]
        return bool(snapshot and snapshot.changed(picture).mean() < _STILL)

    def _follow(self, picture: Picture, side: int) -> bool:
        last, snapshot = self.hands[side], self.snapshots[side]
        if not (last and snapshot):
            return False
        shift, unlike = snapshot.shift(picture)
        if unlike > _UNLIKE:
            return False
        hand = self.read(picture, Square(last.square.centre + shift, last.square.across), side)
        if not hand or hand.score < _SURE:
            return False
        self.keep(picture, side, hand)
        return True

    def read(self, picture: Picture, square: Square, side: int) -> Hand | None:
        hand = self._networks.hand(picture, square, side)
        if hand.score > _HOPEFUL and square.distance(hand.square) > _MISFRAMED:
            again = self._networks.hand(picture, hand.square, side)
            hand = again if again.score > _FOUND else hand
        return hand if hand.score > _FOUND else None

    def keep(self, picture: Picture, side: int, hand: Hand | None) -> None:
        self.hands[side], self.snapshots[side] = hand, None
        if hand:
            self.watch(picture, side, Square(complex(hand.places.mean()), 0.7 * hand.square.side))

    def watch(self, picture: Picture, side: int, square: Square) -> None:
        self.snapshots[side] = Snapshot(picture, square)

    def swap(self) -> None:
        self.hands = [hand and replace(hand, fit=1 - hand.fit) for hand in reversed(self.hands)]
        self.snapshots.reverse()

    def are_one(self) -> bool:
        left, right = self.hands
        if not (left and right):
            return False
        size = max(left.square.side, right.square.side)
        # A hand that is read as the other one has its fingers in another order, so each point is
        # measured to the nearest as well.
        apart = abs(left.places[:, None] - right.places) / size
        nearest = min(apart.min(axis=0).mean(), apart.min(axis=1).mean())
        misread = min(left.fit, right.fit) < 0.5 and nearest < _SAME / 2
        return bool(apart.diagonal().mean() < _SAME or misread)
