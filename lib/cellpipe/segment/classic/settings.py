"""The parameters of the classical segmentation."""

from dataclasses import dataclass

from cellpipe.base.parameters import Parameters, parameter

METHODS = ("bandpass", "threshold", "variance", "template", "ridge")
LANDSCAPES = ("none", "intensity", "response", "shape", "voxel-shape", "flat-shape")
WIDEST = 2000  # pixels, of any filter


@dataclass(frozen=True)
class Segmenting(Parameters):
    """Intensities are shares of the saturation, lengths are in pixel widths, and areas in voxels."""

    section, ramps = "segment-classic", True

    saturation: float = parameter(0.0, "the raw value that counts as 1; 0 maps the movie's range to 0..1", tuned=False)
    voxel_depth: float = parameter(0.0, "a voxel's depth over its width; 0 takes the input's spacing", tuned=False)
    light_correction: bool = parameter(False, "shift each frame to a mean of 0.5")
    background: str = parameter(
        "none",
        "subtract each pixel's minimum or median over time, or the best mix of the intervals' medians",
        kind=("none", "minimum", "median", "fitted"),
    )
    background_breaks: tuple[int, ...] = parameter((), "the frames, from 0, at which new intervals start", kind=list)
    background_texture: float = parameter(0.0, "how much to suppress differences where the background has texture")
    flatten: float = parameter(
        0.0, "take out padding, and the uneven light that is wider than this radius", high=WIDEST, tuned=False
    )
    clip: float = parameter(1.0, "cut intensities off above this (I_max)", 0, 1)
    median: tuple[int, ...] = parameter((), "the sides [z,] y, x of a median filter", 1, 99, kind=list)
    smoothing: float = parameter(0.0, "sigma of a Gaussian before the method", high=WIDEST)
    top_hat: float = parameter(0.0, "the radius of a top-hat filter in each slice", high=WIDEST)

    method: str = parameter("bandpass", "what tells cells from background", kind=METHODS)
    sigma_small: float = parameter(
        3.0, "sigma of the blur that bandpass keeps, and the reach of trim and min_contrast", high=WIDEST
    )
    sigma_large: float = parameter(10.0, "bandpass: sigma of the blur that is subtracted", high=WIDEST)
    alpha: float = parameter(1.0, "bandpass: the weight of the subtracted blur")
    threshold: float | None = parameter(
        None, "bandpass, threshold: the response that cells exceed; if no preset or file sets it, all is estimated", -1
    )
    variance_window: str = parameter("box", "variance, template: the neighbourhood", kind=("box", "gaussian"))
    variance_radius: float = parameter(3.0, "variance, template: the box's radius, or sigma", 0.5, WIDEST)
    variance_threshold: float = parameter(5e-5, "variance, template: the local variance that cells exceed")
    erosion: float = parameter(0.0, "variance, template: erode by this radius, a square for a box window", high=WIDEST)
    template_size: float = parameter(23.0, "template: its side, a little over a cell's diameter", 7, 500)
    template_threshold: float = parameter(0.45, "template: the correlation that cells exceed", 0, 1)
    ridge_scale: float = parameter(5.0, "ridge: the smallest sigma; six are used, up to twice this", 0.5, 200)
    ridge_threshold: float = parameter(0.75, "ridge: the response that borders exceed, over its mean")
    ridge_variance: float = parameter(5e-4, "ridge: the mean local variance that cell regions exceed")
    ridge_gap: float = parameter(50.0, "ridge: the longest gap in a border that is closed", high=WIDEST)
    ridge_area: float = parameter(7500.0, "ridge: smaller regions join a neighbour")
    fill_holes: bool = parameter(True, "fill the holes in each slice")

    watershed: str = parameter(
        "none",
        "split cells on this landscape; voxel-shape ignores the voxels' depth, and flat-shape projects along z",
        kind=LANDSCAPES,
    )
    watershed_smoothing: float = parameter(0.0, "sigma of a Gaussian on the landscape, in voxels", high=WIDEST)
    watershed_depth: float = parameter(1.0, "how far a peak must rise above its pass to be a cell (H_min)")
    watershed_floor: float = parameter(0.0, "the least height of such a peak")
    watershed_planes: int = parameter(0, "virtual planes between two real ones", 0, 50, tuned=False)
    second_watershed: str = parameter("none", "split the pieces again", kind=LANDSCAPES)
    second_watershed_smoothing: float = parameter(0.0, "as for the first", high=WIDEST)
    second_watershed_depth: float = parameter(1.0, "as for the first")
    second_watershed_floor: float = parameter(0.0, "as for the first")
    second_watershed_planes: int = parameter(0, "as for the first", 0, 50, tuned=False)

    trim: float = parameter(0.0, "cut off a region's rim where it is dimmer than this share of its mean", 0, 1)
    min_area: float = parameter(0.0, "drop smaller regions (A_min)")
    max_area: float = parameter(0.0, "drop larger regions; 0 drops none")
    min_intensity: float = parameter(0.0, "drop regions whose summed intensity over the frame's least is less (S_min)")
    min_contrast: float = parameter(0.0, "drop regions where the image falls by less across the outline, as in haze")
    convex_hull: bool = parameter(False, "add the background that lies in just one cell's convex hull")
    closing: float = parameter(0.0, "close each cell with a ball of this radius", high=WIDEST)
    fragment_area: float = parameter(
        0.0, "merge smaller regions that lie in one region of an adjacent frame", tuned=False
    )
    fragment_overlap: float = parameter(0.6, "the share of a fragment that must lie there", 0.5, 1, tuned=False)
