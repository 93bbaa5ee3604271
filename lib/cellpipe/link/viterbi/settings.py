"""The parameters of the Viterbi linker."""

import math
from dataclasses import dataclass

from cellpipe.base.parameters import Parameters, parameter


@dataclass(frozen=True)
class Linking(Parameters):
    """Lengths are in pixel widths, also along z. Only `sigma` and `sigma_z` vary over time; others take their first."""

    section, ramps = "track-viterbi", True

    sigma: float | None = parameter(None, "a step's standard deviation along y and x; estimated if not set", 0.5, 1e6)
    sigma_z: float | None = parameter(None, "the same along z; as sigma if not set", 0.5, 1e6)
    voxel_depth: float = parameter(0.0, "a voxel's depth over its width; 0 takes the input's spacing", tuned=False)
    p0: float = parameter(0.02, "the chance that a region holds no cell", 0, 1)
    p1: float = parameter(0.95, "that it holds one", 0, 1)
    p2: float = parameter(0.03, "that it holds more", 0, 1)
    tail: float = parameter(0.25, "how much less likely each cell past the second is", 0, 0.99, tuned=False)
    p_divide: float = parameter(0.01, "the chance that a cell divides in a frame", 0, 1)
    p_appear: float = parameter(0.001, "that it appears away from the sides", 0, 1)
    p_vanish: float = parameter(0.001, "that it vanishes away from the sides", 0, 1)
    p_death: float = parameter(0.0, "that it dies, a second way to end", 0, 1, tuned=False)
    border: bool = parameter(True, "cells may enter and leave at the sides in y and x")
    migration_prior: float = parameter(
        0.0, "the prior chance of a link; 0 is 0.8 over the next frame's regions", 0, 0.99
    )
    candidates: int = parameter(
        3, "the likeliest links to and from each region that are considered", 1, 50, tuned=False
    )
    count_classifier: tuple[float, ...] = parameter((), "from fit-costs; replaces p0, p1 and p2", -math.inf, kind=list)
    divide_classifier: tuple[float, ...] = parameter((), "from fit-costs; replaces p_divide", -math.inf, kind=list)

    merge_fragments: bool = parameter(True, "merge regions without a cell into the cells that they touch")
    merge_overlapping: int = parameter(
        0, "first merge them into cells that cover them within this many frames", 0, 50, tuned=False
    )
    keep_false_positives: bool = parameter(True, "link and keep the regions that are then left without a cell")
    max_gap: int = parameter(2, "bridge and fill gaps of up to this many frames", 0, 50, tuned=False)
    foi: int = parameter(0, "drop cells that lie wholly within this many pixels of a side", tuned=False)
    extend_seeded: bool = parameter(False, "with --seeds, extend each broken track with the nearest unselected one")

    phd: bool = parameter(False, "link the components of a GM-PHD filter, for directed motion")
    phd_speed: float | None = parameter(None, "a new cell's speed along each axis; estimated if not set", 0.01)
    phd_acceleration: float = parameter(0.5, "the process noise q", 0.001)
    phd_noise: float = parameter(2.0, "a centroid's standard deviation", 0.01)
    phd_clutter: float = parameter(4e-6, "false regions per voxel", 1e-30, 1)
