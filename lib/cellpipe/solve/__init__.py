"""Integer programs, built from arrays."""

from cellpipe.solve.packing import pack
from cellpipe.solve.program import Program
from cellpipe.solve.solver import Solver

__all__ = ["Program", "Solver", "pack"]
