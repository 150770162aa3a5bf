"""Drawing a signer in a pose."""

import math
import random

from PIL import Image, ImageDraw

from signgloss.corpus.drawn.signs import Hand, Pose, Shape

SIDE = 192
_OVERSAMPLE = 2

Colour = tuple[int, int, int]
Point = tuple[float, float]

_SKINS = [(255, 219, 180), (234, 180, 135), (198, 134, 88), (150, 96, 58), (110, 70, 45)]
# Degrees from upright of each finger that is stretched out.
_FINGERS: dict[Shape, tuple[int, ...]] = {
    "fist": (),
    "open": (-70, -30, -5, 20, 45),
    "point": (0,),
    "vee": (-22, 22),
}


class Signer:
    """One figure in one room."""

    def __init__(self, rng: random.Random) -> None:
        def colour(darkest: int, lightest: int) -> Colour:
            red, green, blue = (rng.randint(darkest, lightest) for _ in range(3))
            return red, green, blue

        self._skin, self._hair, self._shirt = rng.choice(_SKINS), colour(10, 90), colour(20, 140)
        self._wall, self._frame = colour(150, 245), colour(110, 230)
        self._picture_at = rng.choice([-0.4, 0.4]), rng.uniform(-0.45, -0.2)
        self._chest = rng.uniform(0.46, 0.54), rng.uniform(0.5, 0.56)
        self._scale = rng.uniform(0.85, 1.05)
        self._leading_side = 1 if rng.random() < 0.15 else -1

    def draw(self, pose: Pose) -> Image.Image:
        image = Image.new("RGB", (SIDE * _OVERSAMPLE,) * 2, self._wall)
        pen = ImageDraw.Draw(image)
        x, y = self._picture_at
        pen.rectangle([self._at(x - 0.1, y), self._at(x + 0.1, y + 0.22)], self._frame)
        self._stroke(pen, (0, -0.2), (0, -0.08), 0.04, self._skin)
        pen.rounded_rectangle([self._at(-0.18, -0.11), self._at(0.18, 0.8)], 24, self._shirt)
        self._dot(pen, (0, -0.275), 0.11, self._hair)
        self._dot(pen, (0, -0.245), 0.1, self._skin)
        for eye in (-0.038, 0.038):
            self._dot(pen, (eye, -0.26), 0.011, (30, 25, 25))
        self._stroke(pen, (-0.022, -0.195), (0.022, -0.195), 0.006, (130, 50, 50))
        self._arm(pen, pose[1], -self._leading_side)
        self._arm(pen, pose[0], self._leading_side)
        return image.reduce(_OVERSAMPLE)

    def _arm(self, pen: ImageDraw.ImageDraw, hand: Hand, side: int) -> None:
        shoulder, palm = (0.16 * side, -0.06), (hand.x * side, hand.y)
        elbow = ((0.2 + 0.2 * hand.x) * side, 0.12 + 0.2 * hand.y)
        red, green, blue = (channel + 35 for channel in self._shirt)
        self._stroke(pen, shoulder, elbow, 0.038, (red, green, blue))
        self._stroke(pen, elbow, palm, 0.032, (red, green, blue))
        for outline, colour in ((0.005, (50, 30, 20)), (0.0, self._skin)):
            self._dot(pen, palm, 0.042 + outline, colour)
            for angle in map(math.radians, _FINGERS[hand.shape]):
                tip = palm[0] + 0.105 * side * math.sin(angle), palm[1] - 0.105 * math.cos(angle)
                self._stroke(pen, palm, tip, 0.011 + outline, colour)

    def _at(self, x: float, y: float) -> Point:
        side = SIDE * _OVERSAMPLE
        return side * (self._chest[0] + self._scale * x), side * (self._chest[1] + self._scale * y)

    def _pixels(self, length: float) -> float:
        return length * self._scale * SIDE * _OVERSAMPLE

    def _dot(self, pen: ImageDraw.ImageDraw, centre: Point, radius: float, colour: Colour) -> None:
        pen.circle(self._at(*centre), self._pixels(radius), colour)

    def _stroke(
        self, pen: ImageDraw.ImageDraw, start: Point, end: Point, radius: float, colour: Colour
    ) -> None:
        pen.line([self._at(*start), self._at(*end)], colour, round(2 * self._pixels(radius)))
        self._dot(pen, start, radius, colour)
        self._dot(pen, end, radius, colour)
