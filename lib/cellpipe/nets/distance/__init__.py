"""The distance-map U-Net of Tim Scherr et al., the segmenter of KIT-GE (3) (dissertation, 5.3.1)."""

from cellpipe.nets.distance.network import DistanceNet

__all__ = ["DistanceNet"]
