"""Simulated movies of cells with their full truth."""

from cellpipe.simulate.flow import Flow
from cellpipe.simulate.looks import Look, Rods, Tissue, Yeast
from cellpipe.simulate.movie import Movie, simulate
from cellpipe.simulate.settings import Simulation
from cellpipe.simulate.variety import SCENES, random_simulation

__all__ = ["SCENES", "Flow", "Look", "Movie", "Rods", "Simulation", "Tissue", "Yeast", "random_simulation", "simulate"]
