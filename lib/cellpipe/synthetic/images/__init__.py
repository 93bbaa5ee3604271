"""Simulated microscope images with their outlines, of many kinds of cells and optics. `segment-cells` learns from them."""

from cellpipe.synthetic.images.camera import photographed
from cellpipe.synthetic.images.dice import Dice
from cellpipe.synthetic.images.picture import Picture
from cellpipe.synthetic.images.scenes import KINDS, random_picture

__all__ = ["KINDS", "Dice", "Picture", "photographed", "random_picture"]
