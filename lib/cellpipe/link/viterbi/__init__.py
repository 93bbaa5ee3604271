"""The Viterbi linker of Klas Magnusson's Baxter Algorithms."""

from cellpipe.link.viterbi.settings import Linking
from cellpipe.link.viterbi.tracker import completed, track_viterbi

__all__ = ["Linking", "completed", "track_viterbi"]
