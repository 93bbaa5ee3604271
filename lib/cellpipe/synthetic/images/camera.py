"""What happens between the slide and the file: uneven light, haze, noise, saturation and few grey levels."""

import io

import numpy as np
from PIL import Image

from cellpipe.segment.cells.maps import USUAL_DIAMETER, resized
from cellpipe.synthetic.images.dice import Dice, softened
from cellpipe.synthetic.images.picture import Picture


def photographed(dice: Dice, picture: Picture, harshness: float = 1.0) -> np.ndarray:
    """The picture's planes as a camera might record them. `harshness` scales the haze and the noise."""
    light = picture.planes
    shape = picture.labels.shape
    diameter = picture.diameter
    harshness *= min(1.5 * picture.faintest, 1)
    if dice.chance(0.4):
        light = light * np.exp(dice.factor(0.05, 0.5) * dice.field(shape, 30))
    if dice.chance(0.55):  # haze, and a background that follows the lamp
        light = light + harshness * dice.factor(0.02, 0.8) * dice.field(shape, max(diameter, 15) * dice.factor(1, 4))
    if dice.chance(0.25):  # a mottled medium
        light = light + harshness * dice.factor(0.005, 0.06) * dice.field(shape, dice.factor(1.5, 12))
    if dice.chance(0.15):
        light = light + harshness * _glow_at_a_side(dice, shape)
    compressed = len(light) == 1 and picture.faintest == 1 and dice.chance(0.07 if picture.glows else 0.2)
    light = light + _noise(dice, picture, harshness * (dice.factor(0.05, 1) if compressed else 1))
    if dice.chance(0.15):  # saturation, of bright cells and never of the whole field
        background = light[0][picture.labels <= 0]
        lowest = np.percentile(background if background.size else light, 95) + 0.4
        light = np.minimum(light, max(dice.factor(0.6, 2.5), lowest))
    if picture.glows and dice.chance(0.15):  # a black level that was set too high
        light = np.maximum(light, np.percentile(light[:, ::4, ::4], 10) + dice.between(0, 0.08) * picture.faintest)
    if picture.glows and dice.chance(0.2):
        light = np.maximum(light - light.min(), 0) ** dice.factor(0.6, 1.4)
    if dice.chance(0.15):
        grey_step = dice.factor(0.02, 0.2) * picture.faintest
        light = np.round(light / grey_step) * grey_step
    if picture.glows and dice.chance(0.06):  # a stain that absorbs, or a file that was saved inverted
        light = -light
    light = light.astype(np.float32, copy=False)
    return _as_jpeg(dice, light[0], diameter)[None] if compressed else light


def _glow_at_a_side(dice: Dice, shape: tuple[int, ...]) -> np.ndarray:
    """A band that is brighter or darker than the rest, from the sensor's edge or a stop in the light's path."""
    inwards = np.arange(shape[0], dtype=np.float32)[:, None]
    band = np.exp(-((inwards / dice.factor(0.7, 25)) ** dice.between(1, 3)))
    return dice.sign() * dice.factor(0.05, 1.2) * band


def _as_jpeg(dice: Dice, plane: np.ndarray, diameter: float) -> np.ndarray:
    """The plane after lossy compression, which leaves an empty background as smooth steps in square blocks."""
    zoom = (USUAL_DIAMETER / diameter) ** 1.5 * dice.factor(0.8, 1.3)  # about what it was enlarged by
    side = round(len(plane) / np.clip(zoom, 0.5, 2.2))
    low = plane.min()
    grey_step = (plane.max() - low + 1e-6) / 255 * dice.factor(1, 2.5)
    if not dice.chance(0.7):  # the brightest cells lie elsewhere in the frame
        grey_step = max(grey_step, dice.factor(0.005, 0.03))
    grey = np.rint((resized(plane, (side, side)) - low) / grey_step).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(grey).save(file, "JPEG", quality=int(dice.between(35, 95)))
    return resized(np.asarray(Image.open(file), np.float32), plane.shape)


def _noise(dice: Dice, picture: Picture, harshness: float) -> np.ndarray:
    planes = picture.planes
    shape = picture.labels.shape
    # Large cells were shrunk for the network, which evens the noise out. Small ones were enlarged, with their noise.
    if dice.chance(0.7 if picture.diameter < 20 else 0.1):
        side = round(shape[0] / dice.between(1.1, 2.4))
        noise = np.stack([resized(dice.noise((side, side)), shape) for _ in planes])
    else:
        noise = dice.noise(planes.shape)
        noise = 1.7 * softened(noise, dice.between(0.4, 0.8)) if dice.chance(0.25) else noise
    if picture.glows:
        noise *= np.sqrt(1 + dice.sometimes(0.6, 0.3, 10) * np.abs(planes)) / 1.3
        if dice.chance(0.12):  # few photons: most pixels are dark, and some very bright
            noise = 0.6 * noise + 0.3 * noise * noise
    if dice.chance(0.08):  # lines of a scanner or a sensor
        noise += dice.between(0.1, 0.6) * dice.noise((len(planes), shape[0], 1))
    if dice.chance(0.08):  # hot pixels
        noise += dice.between(5, 25) * (dice.rng.random(shape, np.float32) < dice.factor(1e-4, 3e-3))
    if picture.glows:
        level = dice.factor(0.008, 0.25) if dice.chance(0.75) else dice.factor(0.2, 0.9)
    else:  # a lamp gives plenty of light
        level = dice.factor(0.005, 0.15) if dice.chance(0.85) else dice.factor(0.15, 0.45)
    return np.float32(harshness * level) * noise
