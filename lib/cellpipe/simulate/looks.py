"""The kinds of simulated cells, and the numbers in which they differ."""

from typing import Literal, NamedTuple

Kind = Literal["nuclei", "tissue", "rods", "spindles", "epithelium", "embryo", "channels", "colony", "yeast"]


class Look(NamedTuple):
    """Cells that move on their own: nuclei, tissue, rods and spindles. The defaults are those of nuclei."""

    cover: float = 0.2  # the most of the frame that the first cells fill when the radius is not given
    capacity: float = 2.0  # the population that crowding allows, over the first frame's
    variety: float = 0.12  # the spread of log radius among cells
    elongation: tuple[float, float] = (1.05, 1.7)  # the range of length over width
    wobble: float = 0.06  # of the outline, in radii
    bluntness: int = 2  # the exponent of the outline along the long axis: 1 has pointed ends, and 2 is an ellipse
    swelling: float = 1.0  # the drawn size over the size that pushes neighbours away
    adhesion: float = 0.0  # how strongly near neighbours pull together
    contest: float = 0.0  # how far the borders between touching cells stray from frame to frame
    flicker: float = 0.01  # the change of log radius and of log elongation from frame to frame
    lurch: float = 0.3  # the spread of log speed among cells, and among a cell's steps
    defocus: float = 0.0  # the share of cells that drift in and out of focus
    mitosis: tuple[float, float] = (2.5, 2.5)  # the frames that it shows before and after a division
    shrinking: float = 0.3  # the share of its size that a cell loses then
    plate: float = 2.0  # its elongation then; from 1.4 it divides across its length, and at 0 it keeps its shape
    newborn: float = 0.5  # a daughter's size over her mother's, apart from the shrinking
    parting: float = 1.3  # how far each daughter starts from her mother's centre, in typical radii
    asymmetry: float = 0.03  # the spread of log radius between sisters
    lopsided: float = 0.0  # the spread, in radii, of where the daughters' middle lies from their mother's
    upheaval: float = 0.0  # how much more than otherwise a cell moves and flickers in mitosis; 1 is twice as much
    three_way: float = 0.0  # the share of divisions that give three daughters
    size_drift: float = 0.012  # the lasting change of log radius from frame to frame
    persistence: float = 0.85  # the correlation of a cell's own velocity from frame to frame
    crawling: float = 0.0  # from 0, steps in any direction, to 1, steps along the long axis only
    turning: float = 0.25  # radians a frame that a round cell turns at a speed of one radius a frame
    taper: float = 0.0  # from 0, both ends alike, to 0.6, a broad front and a thin tail
    sprinters: float = 0.0  # the share of cells that are fast
    sprint: float = 5.0  # their speed over the others'
    death: float = 0.04  # the share of cells that die in a cycle, where there is room
    exchange: float = 0.0  # the share of cells that leave the focal plane in each frame, as many others arriving
    layout: Literal["scattered", "clusters", "front", "square", "hexagonal"] = "scattered"  # of the first frame


class Tissue(NamedTuple):
    """Cells that share out a space between them: an epithelium, or an embryo in its shell."""

    grows: bool = True  # whether a cell doubles in its cycle; if not, it cleaves
    variety: float = 0.15  # the spread of log volume among the first cells
    asymmetry: float = 0.1  # the spread of log volume between sisters
    cycle_spread: float = 0.25  # of log cycle length
    three_way: float = 0.0  # the share of divisions that give three daughters
    flicker: float = 0.05  # the passing change of log volume from frame to frame
    lurch: float = 0.0  # the spread of log speed among a cell's steps
    stretch: float = 0.25  # the spread of log elongation
    reshaping: float = 0.3  # the share of a cell's shape that is new in each frame
    rounding: float = 0.1  # the share of volume, as seen, that a cell gains (or loses) in the frame before it divides
    leaving: float = 3.0  # the frames for which a cell shrinks before it leaves the layer
    last_share: float = 0.3  # of its volume, when it is last seen
    replacing: float = 0.0  # the share of leaving cells whose place a neighbour grows into, to divide there
    arrivals: float = 0.0  # cells that enter the layer from outside it, for each division
    slack: float = 1.2  # how far a cell reaches into free space, in radii; below 0.8 corners stay open
    wobble: float = 0.05  # of the borders, in radii
    membrane: bool = False  # whether a line of background parts neighbours
    nucleus: float = 0.0  # if not 0, only nuclei are drawn, with this share of their cell's radius
    cavity: float = 0.0  # an embryo's hollow, as a share of its radius


class Rods(NamedTuple):
    """Bacteria that grow in length and divide in the middle: in channels, or in colonies."""

    aspect: float = 4.0  # the mean length over the width
    variety: float = 0.05  # the spread of log width
    growth_spread: float = 0.1  # of log growth rate
    length_spread: float = 0.12  # of the log length that a cell adds before it divides
    asymmetry: float = 0.03  # the spread of a daughter's share of her mother's length
    filaments: float = 0.0  # the share of cells that grow several times too long
    death: float = 0.0  # the share of newborn cells that stop growing, and later burst
    flicker: float = 0.01  # the passing change of log length and log width from frame to frame
    bend: float = 0.05  # how far the tips stray from a straight line, in half lengths
    drawn_width: float = 0.9  # over the width that pushes neighbours away
    snap: float = 0.1  # colonies: the radians by which sisters turn when they part
    founders: int = 4  # colonies: the first frame's cells in each
    open_ends: int = 1  # channels: 1 is a mother machine, and 2 lets cells out on both sides
    channel_length: float = 0.9  # over the frame's; above 1 the mouth is out of view


class Yeast(NamedTuple):
    """Round cells that bud."""

    variety: float = 0.1  # the spread of log radius among grown cells
    elongation: tuple[float, float] = (1.0, 1.35)  # the range of length over width
    first_bud: float = 0.25  # a bud's radius when it is first seen, over a grown cell's
    budding: float = 0.6  # the share of a cycle for which a bud stays on its mother
    daughter_delay: float = 0.4  # the cycles that a daughter waits, beyond her mother's wait, before she buds
    cycle_spread: float = 0.15  # of log cycle length
    ageing: float = 0.04  # the gain in log radius of a grown cell in each cycle
    polarity: float = 1.0  # how strongly buds prefer the poles; 0 for not at all
    flicker: float = 0.01  # the passing change of log radius from frame to frame
    drawn_width: float = 1.0  # over the width that pushes neighbours away
    washing: float = 0.0  # the share of free cells that the medium carries off in each cycle
    founders: int = 2  # the first frame's cells in each colony


AnyLook = Look | Tissue | Rods | Yeast

LOOKS: dict[str, Look] = {
    "nuclei": Look(),
    "tissue": Look(
        cover=0.75, capacity=1.3, elongation=(1.0, 1.4), wobble=0.04, swelling=1.45, shrinking=0, plate=0, parting=0.55
    ),
    "rods": Look(capacity=2.2, elongation=(3.0, 4.5), wobble=0.01, bluntness=5, shrinking=0, plate=0, parting=1.35),
    "spindles": Look(
        elongation=(1.8, 5.0), bluntness=1, flicker=0.05, plate=1.0, parting=0.8, crawling=0.8, turning=1.0, taper=0.3
    ),
}
"""The kinds of cells that move on their own."""

ALL_LOOKS: dict[str, AnyLook] = {
    **LOOKS,
    "epithelium": Tissue(),
    "embryo": Tissue(grows=False, cycle_spread=0.1, flicker=0.01, rounding=0, slack=1.0, wobble=0.02, membrane=True),
    "channels": Rods(bend=0),
    "colony": Rods(),
    "yeast": Yeast(),
}
