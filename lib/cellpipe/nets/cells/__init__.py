"""Training the network of `segment-cells`. Running it needs no torch, and lies in `cellpipe.segment.cells`."""
