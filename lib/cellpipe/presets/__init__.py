"""The published settings of the Baxter Algorithms, as files for `cellpipe.base.parameters`."""
