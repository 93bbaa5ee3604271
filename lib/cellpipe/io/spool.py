"""The segmenters' name for `cellpipe.model.spool.spooled`."""

from cellpipe.model.spool import spooled

Spooled = spooled
