"""Features of each frame: what the movie is like around then. They tell a network how common each event is here."""

import numpy as np

from cellpipe.link.graph.features.objects import OBJECT
from cellpipe.link.graph.features.scales import soft_log
from cellpipe.link.graph.features.table import Features, shared
from cellpipe.link.graph.links import AHEAD, BEHIND, Links
from cellpipe.link.graph.network import chance
from cellpipe.link.graph.scene import Scene, trend

FRAME = Features("frame")

RATE_FLOOR = 0.002  # events for each object
BORDER_MARGIN = 1.2  # half widths; a cell nearer to a side than this may just have come or left
LASTING_BRANCH = 4  # frames that a daughter lasts, and a fragment seldom does
ESTABLISHED = 2  # frames that a cell was seen on its own before it joins a clump
SPARSE = 10  # typical radii to the nearest object; more makes no difference
FLICKER_FLOOR = 0.01  # of log area
SIZE_SPREAD_FLOOR = 0.05  # of log area
EVIDENCE_FLOOR = 0.0005  # errors for each object
TEXTBOOK_ODDS = 2.0  # a case whose weakest link has these log-odds (88 %) counts half


def _mean(links: Links, value: np.ndarray) -> np.ndarray:
    return trend(links.scene.frame, value, links.scene.frames)


def _rate(links: Links, happens: np.ndarray) -> np.ndarray:
    return soft_log(_mean(links, happens), RATE_FLOOR)


@shared
def _at_junction(links: Links, way: int) -> np.ndarray:
    """Mark where a strand ends although a likely link goes on: it branches off behind, or joins another ahead."""
    return (links.strand_frames(way) == 0) & (links.side(way).best_odds > 0)


@shared
def _in_mid_movie(links: Links) -> np.ndarray:
    """Mark the objects that have no excuse to start or to end."""
    scene = links.scene
    clear_of_border = OBJECT["border_clearance"].values(scene) > BORDER_MARGIN
    return (scene.frame > 0) & (scene.frame < scene.frames - 1) & clear_of_border


@FRAME.add
def division_rate(links: Links) -> np.ndarray:
    """The log share of objects that branch off another strand and last."""
    return _rate(links, _at_junction(links, BEHIND) & (links.strand_frames(AHEAD) >= LASTING_BRANCH))


@FRAME.add
def fragment_rate(links: Links) -> np.ndarray:
    """The log share of objects that branch off and join again at once."""
    return _rate(links, _at_junction(links, BEHIND) & _at_junction(links, AHEAD))


@FRAME.add
def clump_rate(links: Links) -> np.ndarray:
    """The log share of objects that end a strand by joining another."""
    return _rate(links, _at_junction(links, AHEAD) & (links.strand_frames(BEHIND) >= ESTABLISHED))


@FRAME.add
def debris_rate(links: Links) -> np.ndarray:
    """The log share of objects that are a strand of one frame, in mid-field."""
    alone = links.strand_frames(BEHIND) + links.strand_frames(AHEAD) == 0
    return _rate(links, _in_mid_movie(links) & alone)


@FRAME.add
def loss_rate(links: Links) -> np.ndarray:
    """The log share of objects that have no successor, in mid-field."""
    return _rate(links, _in_mid_movie(links) * chance(-links.ahead.best_odds))


@FRAME.add
def gap_rate(links: Links) -> np.ndarray:
    """The log share of objects whose link skips a frame."""
    skips = chance(links.log_odds) * (links.gap > 1)
    return _rate(links, np.bincount(links.source, skips, len(links.scene)))


@FRAME.add
def second_parent_rate(links: Links) -> np.ndarray:
    """The log share of objects within a strand that have a second likely predecessor."""
    return _rate(links, chance(links.behind.second_odds) * (links.strand_frames(BEHIND) > 0))


@FRAME.add
def speed(links: Links) -> np.ndarray:
    """The logarithm of the typical step, in typical radii."""
    return _mean(links, soft_log(links.motion.step / links.scene.typical_radius))


@FRAME.add
def spacing(links: Links) -> np.ndarray:
    """The mean logarithm of the distance to the nearest object, in typical radii."""
    scene = links.scene
    return _mean(links, soft_log(np.minimum(scene.neighbours.distance[:, 0] / scene.typical_radius, SPARSE)))


@FRAME.add
def flicker(links: Links) -> np.ndarray:
    """The logarithm of the typical change of log area from one frame to the next."""
    return _mean(links, soft_log(links.motion.flicker, FLICKER_FLOOR))


@FRAME.add
def has_images(links: Links) -> np.ndarray:
    """1 if brightness and contrast were measured."""
    return np.full(links.scene.frames, links.scene.has_images)


@FRAME.add
def size_spread(links: Links) -> np.ndarray:
    """The logarithm of how far log areas typically lie from that of a typical cell."""
    return _sizes_and_shapes(links.scene)[0]


@FRAME.add
def elongation(links: Links) -> np.ndarray:
    """The mean elongation."""
    return _sizes_and_shapes(links.scene)[1]


@shared
def _sizes_and_shapes(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    spread = trend(scene.frame, np.abs(OBJECT["relative_size"].values(scene)), scene.frames)
    return soft_log(spread, SIZE_SPREAD_FLOOR), trend(scene.frame, OBJECT["elongation"].values(scene), scene.frames)


@FRAME.add
def is_3d(links: Links) -> np.ndarray:
    """1 for volumes."""
    return np.full(links.scene.frames, links.scene.objects.grid.ndim == 3)


@FRAME.add
def population_growth(links: Links) -> np.ndarray:
    """The logarithm of the share by which the number of objects grows in a frame, as cells that divide make it."""
    counts = np.diff(links.scene.objects.bounds)
    frames = np.arange(len(counts))
    gain = trend(frames[:-1], np.diff(counts), len(counts)) / trend(frames, counts, len(counts))
    return soft_log(np.maximum(gain, 0), RATE_FLOOR)


# Evidence from the whole movie that its masks have each kind of error. Only textbook cases count: doubtful links
# between true masks, as in a fast or crowded movie, produce few of them.


def _evidence(links: Links, cases: float) -> np.ndarray:
    return np.full(links.scene.frames, np.log(cases / len(links.scene) + EVIDENCE_FLOOR))


@FRAME.add
def gap_evidence(links: Links) -> np.ndarray:
    """The log share of the movie's objects after which a well established cell is missing, and then back."""
    skips = np.flatnonzero((links.gap > 1) & links.unrivalled)
    source = links.source[skips]
    target = links.target[skips]
    outward = np.minimum(links.behind.best_odds[source], links.ahead.best_odds[target])
    return _evidence(links, chance(np.minimum(links.log_odds[skips], outward) - TEXTBOOK_ODDS).sum())


@FRAME.add
def clump_evidence(links: Links) -> np.ndarray:
    """The log share of the movie's objects in which two cells meet, and from whose tracklet two come out again."""
    meeting = np.flatnonzero(links.behind.second_odds > 0)
    parting = links.tracklet_end(AHEAD)[meeting]
    weakest = np.minimum(links.behind.second_odds[meeting], links.ahead.second_odds[parting])
    return _evidence(links, chance(weakest - TEXTBOOK_ODDS).sum())


@FRAME.add
def fragment_evidence(links: Links) -> np.ndarray:
    """The log share of the movie's objects that fall apart, and whose largest piece's tracklet joins another."""
    parting = np.flatnonzero(links.ahead.second_odds > 0)
    whole_again = links.ahead.partner[links.tracklet_end(AHEAD)[links.ahead.partner[parting]]]
    weakest = np.minimum(links.ahead.second_odds[parting], links.behind.second_odds[whole_again])
    return _evidence(links, chance(weakest - TEXTBOOK_ODDS).sum())


@FRAME.add
def doubt(links: Links) -> np.ndarray:
    """The log share of links that are expected to be wrong if each is taken for what it likelier is."""
    wrong = chance(-np.abs(links.log_odds[links.doubtful]))
    return _rate(links, np.bincount(links.source[links.doubtful], wrong, len(links.scene)))
