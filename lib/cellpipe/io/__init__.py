"""Reading and writing: one module for each format, behind one interface."""

from cellpipe.io.dataset import read_truth
from cellpipe.io.images import calibrated, frames_for, images_for, open_images
from cellpipe.io.readers import open_source, read_sequence
from cellpipe.io.reading import Reading
from cellpipe.io.source import Source
from cellpipe.io.writers import sequence_writer, write_sequence

__all__ = [
    "Reading",
    "Source",
    "calibrated",
    "frames_for",
    "images_for",
    "open_images",
    "open_source",
    "read_sequence",
    "read_truth",
    "sequence_writer",
    "write_sequence",
]
