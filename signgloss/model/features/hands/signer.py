"""Finding the signer's body, and staying with it."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from signgloss.model.features.hands.networks import Detection, Networks, Pose, Started
from signgloss.model.features.hands.picture import Picture, Snapshot, Square

# The face detector misses a face that is small in its square, so it is shown smaller tiles next.
# These are shares of the picture's shorter side.
_LARGE_TILES, _SMALL_TILES = 1, 0.45
_SEARCH_EVERY_SECONDS = 1.0
# Cells of the picture that changed, before it is searched for a signer, and for a nearer one.
_STIRRING, _COMMOTION = 3, 100
# Someone whose face is this much larger has stepped in front.
_NEARER = 1.3
# The pose network's square in face widths: its side, and how far below the face its centre is.
_BODY_SIDE, _BODY_DROP = 12.7, 3.9
# BlazePose's numbers for the face detector's eyes and nose.
_EYES_AND_NOSE = [5, 2, 0]


class Signer:
    """The person with the largest face, followed by the pose network."""

    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self.pose: Pose | None = None
        self._searched: Snapshot | None = None
        self._next_search = -math.inf
        self._failures = 0
        self._started: dict[tuple[Picture, Square], Started[Pose | None]] = {}

    def search(self, picture: Picture, time: float) -> bool:
        """Look for a signer, or a nearer one, if it is time to. True if one is taken up."""
        if time < self._next_search:
            return False
        small = [] if self.pose else list(_tiles(picture, _SMALL_TILES))
        if self._searched:
            changed = self._searched.changed_places(picture)
            if len(changed) < (_COMMOTION if self.pose else _STIRRING):
                return False
            small = [tile for tile in small if abs(changed - tile.centre).min() < tile.side]
        self._searched = Snapshot(picture, picture.square)
        large = list(_tiles(picture, _LARGE_TILES))
        found = self._take_up(picture, large) or self._take_up(picture, small)
        # A video that shows no face is searched ever less often.
        self._failures = 0 if self.pose else min(self._failures + 1, 8)
        self._next_search = time + _SEARCH_EVERY_SECONDS * (1 if self.pose else self._failures / 4)
        return found

    def follow(self, picture: Picture, upcoming: Picture | None) -> None:
        """One who moves tends to go on, so the next pose is read while these hands are."""
        if self.pose:
            ready = self._started.pop((picture, self.pose.square), None)
            self.pose = ready.result() if ready else self._pose_in(picture, self.pose.square)
        self._started.clear()
        if self.pose and upcoming:
            task = upcoming, self.pose.square
            self._started[task] = self._networks.start(partial(self._pose_in, *task))
        if not self.pose:
            self._searched, self._next_search = None, -math.inf

    def _take_up(self, picture: Picture, tiles: list[Square]) -> bool:
        faces = [face for tile in tiles for face in self._networks.faces(picture, tile)]
        faces.sort(key=lambda face: -face.size * face.score)
        for face in filter(self._is_nearer, faces[:3]):
            square = Square(face.centre + 1j * _BODY_DROP * face.size, _BODY_SIDE * face.size)
            pose = self._pose_in(picture, square)
            # Either network alone now and then takes a fist for a head.
            if pose and abs(pose.places[_EYES_AND_NOSE] - face.places[:3]).mean() < face.size / 4:
                self.pose = pose
                return True
        return False

    def _is_nearer(self, face: Detection) -> bool:
        if not self.pose:
            return True
        elsewhere = abs(face.centre - self.pose.places[0]) > face.size
        return bool(elsewhere and face.size * _BODY_SIDE > _NEARER * self.pose.square.side)

    def _pose_in(self, picture: Picture, square: Square) -> Pose | None:
        pose = self._networks.pose(picture, square)
        return pose if pose.score > 0.5 and pose.square.side > 0 else None


def _tiles(picture: Picture, share: float) -> Iterator[Square]:
    """Squares that cover the picture and overlap by about a quarter or more."""
    width, height = picture.extent.real, picture.extent.imag
    side = share * max(min(width, height), max(width, height) / 3)

    def centres(length: float) -> list[float]:
        count = math.ceil((length - side) / (0.8 * side)) + 1
        return list(np.linspace(side / 2, length - side / 2, count)) if count > 1 else [length / 2]

    for y in centres(height):
        for x in centres(width):
            yield Square(picture.corner + complex(x, y), side)
