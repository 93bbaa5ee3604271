"""Motion that all cells share: currents in the sample, and moves of the stage."""

import math
from typing import NamedTuple

import numpy as np


class Flow(NamedTuple):
    """Shared motion in the plane of y and x. Speeds are in cell radii a frame, and add up.

    Examples
    --------
    >>> Flow(rotation=0.5, shake=0.1).rotation
    0.5
    """

    drift: float = 0.0  # the same everywhere, in a direction that the seed decides
    shear: float = 0.0  # along y or x: the speed at one side of the view, and its opposite at the other
    stream: float = 0.0  # along the same axis, as in a pipe: the speed in the middle, falling to 0 at the sides
    rotation: float = 0.0  # about the middle of the view: the speed at its side
    expansion: float = 0.0  # away from the middle: the speed at the side; negative for a contraction
    eddies: float = 0.0  # the top speed in whirls half as wide as the view
    shake: float = 0.0  # the stage's random step in every frame
    jumps: float = 0.0  # the stage's step in about one frame of ten
    period: float = math.inf  # the frames in which the currents go to and fro once, like a heartbeat
    warp: float = 0.0  # the typical step of a smooth deformation that is new in every frame, as in a living animal


JUMP_CHANCE = 0.1  # in each frame
WARP_WAVES = 6  # sine waves that make up a deformation
WARP_WAVENUMBER = 3.0  # their spread, in radians for half the view


class Current:
    """A `Flow` in one movie. It has random numbers of its own, so that it changes nothing else in the movie."""

    def __init__(self, flow: Flow, view: np.ndarray, seed: int) -> None:
        self.flow = flow
        self.rng = np.random.default_rng([seed, 0, 1])
        self.middle = view[-2:] / 2
        self.along = int(self.rng.integers(2))
        heading = self.rng.uniform(0, 2 * np.pi)
        self.heading = np.array([np.sin(heading), np.cos(heading)])
        self.eddy_phase = self.rng.uniform(0, 2 * np.pi, 2)
        self.frame = 0
        self.strength = 1.0
        self.stage = np.zeros(2)
        self.warp_waves = np.zeros((5, WARP_WAVES))  # wavenumbers and amplitudes along y and x, and phases

    def advance(self) -> None:
        """Go on by one frame."""
        self.frame += 1
        self.strength = math.cos(2 * math.pi * self.frame / self.flow.period)
        self.stage = self.flow.shake * self.rng.normal(size=2) / math.sqrt(2)
        if self.rng.random() < JUMP_CHANCE:
            self.stage += self.flow.jumps * self.rng.normal(size=2) / math.sqrt(2)
        if self.flow.warp:
            self.warp_waves = self.rng.normal(size=self.warp_waves.shape)

    def turn(self, radius: float) -> np.ndarray:
        """This frame's rotation, as a matrix that acts on (y, x) columns."""
        angle = self.strength * self.flow.rotation * radius / self.middle.mean()
        return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])

    def step(self, position: np.ndarray, radius: float) -> np.ndarray:
        """This frame's displacement at each position. All three are in voxel widths."""
        flow = self.flow
        offset = position[:, -2:] - self.middle
        across = offset[:, 1 - self.along] / self.middle[1 - self.along]
        velocity = flow.expansion * offset / self.middle.mean()
        velocity[:, self.along] += flow.shear * across + flow.stream * np.maximum(1 - across**2, 0)
        if flow.eddies:
            phase = np.pi * offset / self.middle.mean() + self.eddy_phase
            velocity += flow.eddies * np.sin(phase) * np.cos(phase[:, ::-1]) * (1, -1)
        velocity = self.strength * velocity + flow.drift * self.heading + self.stage
        if flow.warp:
            wavenumber, amplitude, phase = np.split(self.warp_waves, [2, 4])
            angle = WARP_WAVENUMBER * offset / self.middle.mean() @ wavenumber + 2 * np.pi * phase
            velocity += flow.warp * np.sin(angle) @ amplitude.T / math.sqrt(WARP_WAVES)
        step = np.zeros_like(position)
        step[:, -2:] = radius * velocity + offset @ self.turn(radius).T - offset
        return step
