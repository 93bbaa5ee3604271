"""Cutting one crop out of a frame, plainly or warped."""

from typing import NamedTuple

import numpy as np

from cellpipe.nets.views import View

SCALE_CHANCE = 0.4
TURN_CHANCE = 0.25
MOST_TURN = np.pi / 4  # the views add the quarter turns
MOST_ZOOM = 0.4  # the change in the logarithm of both sides
MOST_STRETCH = 0.15  # the change in the logarithm of each side besides


class Cut(NamedTuple):
    """How to cut a crop: its first voxel and its shape, a matrix that warps it about its middle, and its view."""

    corner: np.ndarray
    shape: np.ndarray
    warp: np.ndarray | None
    view: View

    def of(self, frame: np.ndarray, fill: int) -> np.ndarray:
        """The crop, with `fill` beyond the frame. Images of floats are interpolated, and labels are not.

        >>> Cut(np.array([0, 1]), np.array([1, 3]), None, View(False, False, True)).of(np.array([[1, 2, 3]]), -1)
        array([[-1,  3,  2]])
        """
        crop = self._plain(frame, fill) if self.warp is None else self._warped(frame, fill, self.warp)
        crop = np.flip(crop, self.view.flipped)
        return crop.swapaxes(-2, -1) if self.view.swap else crop

    def _plain(self, frame: np.ndarray, fill: int) -> np.ndarray:
        low = np.clip(self.corner, 0, frame.shape)
        high = np.clip(self.corner + self.shape, low, frame.shape)
        crop = np.full(self.shape, fill, frame.dtype)
        crop[*map(slice, low - self.corner, high - self.corner)] = frame[*map(slice, low, high)]
        return crop

    def _warped(self, frame: np.ndarray, fill: int, warp: np.ndarray) -> np.ndarray:
        from scipy.ndimage import affine_transform

        middle = self.shape / 2
        offset = self.corner + middle - warp @ middle
        order = 1 if frame.dtype.kind == "f" else 0
        return affine_transform(frame, warp, offset, tuple(self.shape), order=order, cval=fill)


def random_warp(rng: np.random.Generator, ndim: int) -> np.ndarray | None:
    """A matrix that scales y and x, or turns them, or both; None if it would do neither."""
    is_scaled, is_turned = rng.random(2) < (SCALE_CHANCE, TURN_CHANCE)
    angle = rng.uniform(-MOST_TURN, MOST_TURN)
    zoom = np.exp(rng.uniform(-MOST_ZOOM, MOST_ZOOM) + rng.uniform(-MOST_STRETCH, MOST_STRETCH, 2))
    if not (is_scaled or is_turned):
        return None
    matrix = np.eye(ndim)
    if is_turned:
        matrix[-2:, -2:] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    if is_scaled:
        matrix[-2:, -2:] *= zoom
    return matrix
