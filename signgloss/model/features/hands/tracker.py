"""Following the signer's hands from frame to frame.

Each network takes several milliseconds, so it looks only at what has changed. A hand that is still
keeps its landmarks, and one that moved a little is read where it last was. After any other movement
the pose says where each arm now ends. Without a body in view, the palm detector does.
"""

import numpy as np

from signgloss.model.features.hands import layout
from signgloss.model.features.hands.finding import ArmFinder, PalmFinder
from signgloss.model.features.hands.networks import SIDES, Hand, Networks, Pose
from signgloss.model.features.hands.pair import Pair
from signgloss.model.features.hands.picture import Picture, Viewer
from signgloss.model.features.hands.signer import Signer
from signgloss.options import Box
from signgloss.video import Frame

# BlazePose's numbers for the layout's points.
_BODY_POINTS = [0, 2, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 23, 24]


class Tracker:
    """Fed one video's frames in order, it gives each frame's row of landmarks: see `layout`."""

    region: Box
    """Where it looks in the first picture."""

    def __init__(self, networks: Networks, crop: Box | None = None) -> None:
        self._networks = networks
        self._crop = crop
        self._upcoming: tuple[Frame, Picture] | None = None
        self._extent = 0j

    def track(self, frame: Frame, upcoming: Frame | None = None) -> layout.Row:
        """Given the next frame too, it finds the same landmarks sooner on a spare core."""
        picture = self._show(frame)
        self._upcoming = (upcoming, self._viewer.show(upcoming)) if upcoming else None
        if self._signer.search(picture, frame.time):
            self._forget_hands()
            self._arms.find(picture, frame.time, self._signer.pose, SIDES)
        else:
            unsettled = self._pair.follow(picture)
            if self._signer.pose and self._arms.is_due(picture, frame.time, unsettled):
                self._signer.follow(picture, self._upcoming[1] if self._upcoming else None)
                self._arms.find(picture, frame.time, self._signer.pose, unsettled)
            if not self._signer.pose:
                self._palms.find(picture, frame.time, unsettled)
        return _row(self._pair.hands, self._signer.pose)

    def _show(self, frame: Frame) -> Picture:
        if not self._extent:
            self._viewer = Viewer(frame, self._crop)
            self.region = self._viewer.region
        shown = self._upcoming
        picture = shown[1] if shown and shown[0] is frame else self._viewer.show(frame)
        # Places outlast a change of size, but not one of shape.
        if abs(picture.extent - self._extent) > 0.02 * abs(picture.extent):
            self._extent, self._signer = picture.extent, Signer(self._networks)
            self._forget_hands()
        return picture

    def _forget_hands(self) -> None:
        self._pair = Pair(self._networks)
        self._arms = ArmFinder(self._networks, self._pair)
        self._palms = PalmFinder(self._networks, self._pair)


def _row(hands: list[Hand | None], pose: Pose | None) -> layout.Row:
    row = np.zeros(layout.WIDTH, np.float32)
    for columns, hand in zip(layout.HANDS, hands, strict=True):
        if hand:
            points = np.column_stack([hand.places.real, hand.places.imag, hand.depths])
            row[columns.score] = hand.score
            row[columns.points], row[columns.world] = points.ravel(), hand.world.ravel()
    if pose:
        body = np.column_stack([pose.places.real, pose.places.imag, pose.visibility])
        row[layout.BODY_FOUND], row[layout.BODY] = 1, body[_BODY_POINTS].ravel()
    return row
