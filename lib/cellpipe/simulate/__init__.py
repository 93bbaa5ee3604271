"""Movies of fluorescent cells with their full truth."""

from cellpipe.simulate.movie import Movie, simulate
from cellpipe.simulate.settings import Simulation

__all__ = ["Movie", "Simulation", "simulate"]
