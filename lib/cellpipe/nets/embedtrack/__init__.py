"""EmbedTrack (Katharina Löffler's dissertation, chapter 4): segmenting and linking by predicted offsets."""

from cellpipe.nets.embedtrack.network import EmbedTrack

__all__ = ["EmbedTrack"]
