"""What happens between the slide and the file: uneven light, haze, noise, saturation and few grey levels."""

import numpy as np

from cellpipe.segment.cells.maps import resized
from cellpipe.synthetic.images.dice import Dice, softened
from cellpipe.synthetic.images.picture import Picture


def photographed(dice: Dice, picture: Picture, harshness: float = 1.0) -> np.ndarray:
    """The picture's planes as a camera might record them. `harshness` scales the haze and the noise."""
    light = picture.planes
    shape = picture.labels.shape
    diameter = picture.diameter
    if dice.chance(0.4):
        light = light * np.exp(dice.factor(0.05, 0.5) * dice.field(shape, 30))
    if dice.chance(0.55):  # haze, and a background that follows the lamp
        light = light + harshness * dice.factor(0.02, 0.8) * dice.field(shape, max(diameter, 15) * dice.factor(1, 4))
    if dice.chance(0.25):  # a mottled medium
        light = light + harshness * dice.factor(0.005, 0.06) * dice.field(shape, dice.factor(1.5, 12))
    light = light + _noise(dice, picture, harshness)
    if dice.chance(0.15):
        light = np.minimum(light, dice.factor(0.6, 2.5))
    if picture.glows and dice.chance(0.15):  # a black level that was set too high
        light = np.maximum(light, np.percentile(light[:, ::4, ::4], 10) + dice.between(0, 0.08))
    if picture.glows and dice.chance(0.2):
        light = np.maximum(light - light.min(), 0) ** dice.factor(0.6, 1.4)
    if dice.chance(0.15):
        grey_step = dice.factor(0.02, 0.2)
        light = np.round(light / grey_step) * grey_step
    if picture.glows and dice.chance(0.06):  # a stain that absorbs, or a file that was saved inverted
        light = -light
    return light.astype(np.float32, copy=False)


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
    level = dice.factor(0.01, 0.25) if dice.chance(0.75) else dice.factor(0.2, 0.9 if picture.glows else 0.5)
    return np.float32(harshness * level) * noise
