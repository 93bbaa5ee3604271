"""Simulated microscope images of many kinds of cells and optics, with outlines, for `segment-cells` to learn from."""

from cellpipe.synthetic.images.camera import photographed
from cellpipe.synthetic.images.dice import Dice
from cellpipe.synthetic.images.picture import Picture
from cellpipe.synthetic.images.scenes import KINDS, random_picture

__all__ = ["KINDS", "Dice", "Picture", "photographed", "random_picture"]
