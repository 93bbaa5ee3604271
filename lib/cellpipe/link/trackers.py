"""The trackers behind one interface, for the commands that try them out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cellpipe.base.parameters import Parameters
from cellpipe.link.graph import Settings, track_graph
from cellpipe.link.overlap import Overlapping, track_overlap
from cellpipe.link.viterbi import Linking, completed, track_viterbi
from cellpipe.model import Sequence

KINDS: dict[str, type[Parameters]] = {kind.section: kind for kind in (Settings, Linking, Overlapping)}


def track(masks: Sequence, settings: Parameters, image: Callable[[int], np.ndarray] | None = None) -> Sequence:
    """Run the tracker that `settings` belong to."""
    if isinstance(settings, Linking):
        return track_viterbi(masks, settings, image)
    if isinstance(settings, Settings):
        return track_graph(masks, settings, image=image)
    assert isinstance(settings, Overlapping)
    return track_overlap(masks, settings.min_overlap)


def starting_point(settings: Parameters, masks: Sequence) -> Parameters:
    """The settings with a value for each number that a search could begin from."""
    if isinstance(settings, Linking):
        return completed(settings, masks.objects)
    if isinstance(settings, Settings):
        return replace(settings, delta_t=settings.delta_t or 6, roi=settings.roi or 6.0)
    assert isinstance(settings, Overlapping)
    return replace(settings, min_overlap=settings.min_overlap or 0.1)
