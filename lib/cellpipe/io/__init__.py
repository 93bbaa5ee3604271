"""Reading and writing: one module for each format, behind one interface."""

from cellpipe.io.dataset import read_truth
from cellpipe.io.readers import frames_for, open_images, open_source, read_sequence
from cellpipe.io.source import Reading, Source
from cellpipe.io.writers import sequence_writer, write_sequence

__all__ = [
    "Reading",
    "Source",
    "frames_for",
    "open_images",
    "open_source",
    "read_sequence",
    "read_truth",
    "sequence_writer",
    "write_sequence",
]
