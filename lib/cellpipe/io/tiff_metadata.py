"""The voxel size, the interval and the channels' names, in each dialect of TIFF."""

from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from cellpipe.io import micromanager, units
from cellpipe.io.recording import Facts

MILLISECONDS_A_DAY = 86_400_000


def facts_of(file: tifffile.TiffFile, image: ElementTree.Element | None = None) -> Facts:
    """What a file states; of several OME images, about this `image`.

    A bare resolution tag is a print size, and says nothing of z, so it is not used.
    """
    if image is None:
        image = next(iter(ome_images(file)), None)
    if image is not None:
        return _ome(image)
    if file.is_lsm:
        return _zeiss_lsm(file.lsm_metadata or {})
    if file.is_stk:
        return _metamorph(file.stk_metadata or {})
    if file.is_imagej:
        return _imagej(file.imagej_metadata or {}, file.pages.first.resolution)
    if file.is_metaseries:
        return _metaseries((file.metaseries_metadata or {}).get("PlaneInfo", {}))
    if file.is_micromanager:
        summary = (file.micromanager_metadata or {}).get("Summary", {})
        return micromanager.facts_of(summary, [file.pages.first.tags.valueof("MicroManagerMetadata", {})])
    return Facts()


def ome_images(file: tifffile.TiffFile) -> list[ElementTree.Element]:
    """The Image elements of a file's OME-XML, if it has any."""
    return ElementTree.fromstring(file.ome_metadata).findall("{*}Image") if file.ome_metadata else []


def _ome(image: ElementTree.Element) -> Facts:
    pixels = image.find("{*}Pixels")
    if pixels is None:
        return Facts()
    sizes = {
        axis: (float(pixels.get(f"PhysicalSize{axis}", 0)), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "ZYX"
    }
    stamps = {}
    for plane in pixels.iterfind("{*}Plane[@DeltaT][@TheZ='0'][@TheC='0']"):
        seconds = units.seconds(1, plane.get("DeltaTUnit", "s")) or 0
        stamps[int(plane.get("TheT", 0))] = float(plane.attrib["DeltaT"]) * seconds
    planned = units.seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    names = [channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")]
    return Facts(sizes, units.interval_of(planned, stamps), names)


def _imagej(about: dict[str, Any], resolution: tuple[float, float]) -> Facts:
    interval = units.seconds(about.get("finterval"), about.get("tunit", "s"))
    labels = about.get("Labels")
    count = about.get("channels", 1)
    # Slices have labels. They name the channels if every frame repeats them.
    repeats = isinstance(labels, list) and count > 1 and labels == labels[:count] * (len(labels) // count)
    names = about["Labels"][:count] if repeats else []
    unit = about.get("unit")
    across, down = resolution
    # ImageJ takes inches from a scanner's or a screen's dots per inch.
    if not ({"unit", "spacing"} & about.keys() and across > 0 and down > 0) or unit == "inch":
        return Facts({}, interval, names)
    depth = abs(about.get("spacing", 1.0)) or 1.0  # ImageJ leaves out a depth of 1
    sizes = {"Z": (depth, about.get("zunit", unit)), "Y": (1 / down, about.get("yunit", unit)), "X": (1 / across, unit)}
    return Facts(sizes, interval, names)


def _zeiss_lsm(about: dict[str, Any]) -> Facts:
    sizes = {axis: (about.get(f"VoxelSize{axis}", 0) * 1e6, "µm") for axis in "ZYX"}
    planned = units.seconds(about.get("TimeIntervall"), "s")
    names = about.get("ChannelColors", {}).get("ColorNames", [])
    return Facts(sizes, units.interval_of(planned, dict(enumerate(about.get("TimeStamps", [])))), names)


def _metamorph(about: dict[str, Any]) -> Facts:
    depths = np.abs(about.get("ZDistance", [0]))
    sizes = {}
    if about.get("SpatialCalibration"):
        sizes = {axis: (about.get(f"{axis}Calibration", 0), about.get("CalibrationUnits")) for axis in "YX"}
        sizes["Z"] = (float(np.median(depths)), "µm")
    if depths.any():
        return Facts(sizes)  # the planes' times are those within one volume
    days = np.asarray(about.get("DateCreated", 0), float)
    stamps = (days * MILLISECONDS_A_DAY + about.get("TimeCreated", [0])) / 1000
    return Facts(sizes, units.interval_of(None, dict(enumerate(stamps))))


def _metaseries(plane: dict[str, Any]) -> Facts:
    if not plane.get("spatial-calibration-state"):
        return Facts()
    unit = plane.get("spatial-calibration-units")
    return Facts({axis: (plane.get(f"spatial-calibration-{axis.lower()}", 0), unit) for axis in "YX"})
