"""GEFF, TrackMate XML and CSV: ours in other people's readers, theirs in ours, and points without masks."""

import csv
import warnings
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import geff
import networkx
import numpy as np
import pytest
import tifffile
import zarr
from geff.convert import from_trackmate_xml_to_geff
from traccuracy.loaders import load_geff_data

from cellpipe import InputError
from cellpipe.io import Reading, read_sequence, write_sequence
from cellpipe.model import Correction, Sequence
from cellpipe.simulate import Simulation, simulate
from movies import BASE_TRACKS, assert_same, base, random_sequence, save, table, with_division
from shell import refusal, run, scores


def links(sequence):
    return {(before, own) for own, before in enumerate(sequence.lineage.parent.tolist()) if before >= 0}


def calibrated(ndim):
    sequence = random_sequence(3, ndim)
    grid = replace(sequence.grid, spacing=(2.0, 0.5, 0.5)[-ndim:], unit="micrometer", interval=90)
    return replace(sequence, objects=replace(sequence.objects, grid=grid))


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("name", ["out.geff", "a <b> & 'c'.xml"])
def test_round_trips(ndim, name):
    for _ in range(2):
        write_sequence(sequence := calibrated(ndim), name, force=True)
    assert_same(back := read_sequence(name), sequence)
    assert back.grid == sequence.grid


@pytest.mark.parametrize("ndim", [2, 3])
def test_geff_and_traccuracy_read_our_geff(ndim):
    write_sequence(sequence := calibrated(ndim), "out.geff")
    geff.validate_structure("out.geff")
    theirs = load_geff_data("out.geff", load_geff_seg=True)
    np.testing.assert_array_equal(theirs.segmentation, sequence.to_array())
    assert set(theirs.graph.edges) == set(geff.read("out.geff")[0].edges) == links(sequence)
    assert len(theirs.graph) == len(sequence.objects) and len(theirs.get_divisions()) == sequence.lineage.divisions > 0


@pytest.mark.parametrize("ndim", [2, 3])
def test_geffs_converter_reads_our_xml_and_we_read_what_it_makes(ndim):
    write_sequence(sequence := calibrated(ndim), "out.xml")
    with warnings.catch_warnings(action="ignore"):
        from_trackmate_xml_to_geff("out.xml", "theirs.geff")
        graph, _ = geff.read("theirs.geff")
    assert set(graph.edges) == links(sequence) and len(graph) == len(sequence.objects)
    assert graph.nodes[7]["POSITION_X"] == sequence.objects.centroid[7, -1] * 0.5
    assert_same(read_sequence("theirs.geff", Reading(labels="out.labels.tif")), sequence)


def foreign_geff(path, movie, version=2, **more):
    """Nodes with odd ids over masks whose labels differ in every frame."""
    graph, masks = networkx.DiGraph(), movie * np.arange(1, len(movie) + 1)[:, None, None]
    for t, frame in enumerate(masks):
        for cell in (1, 2):
            y, x = np.argwhere(frame == cell * (t + 1)).mean(axis=0)
            graph.add_node(100 * cell + t, time=t, x=x, y=y, seg=cell * (t + 1))
            graph.add_edges_from([(100 * cell + t - 1, 100 * cell + t)] * (t > 0))
    graph.add_edges_from(more.get("edges", []))
    zarr.open_group(path, mode="w", zarr_format=version).create_array("seg", data=masks)
    related = [{"type": "labels", "path": "../seg", "node_prop": "seg"}] * more.get("related", True)
    about = geff.GeffMetadata(directed=True, node_props_metadata={}, edge_props_metadata={}, related_objects=related)
    axes = {"axis_names": ["time", "x", "y"], "axis_types": ["time", "space", "space"]}
    geff.write(graph, f"{path}/tracks", metadata=about, zarr_format=version, **axes)


@pytest.mark.parametrize("version", [2, 3])
def test_another_trackers_geff_is_scored(version):
    save("truth", base(), BASE_TRACKS)
    foreign_geff("named.zarr", base(), version)
    foreign_geff("bare.zarr", base(), version, related=False)
    for result in ("named.zarr", "named.zarr/tracks", "bare.zarr/tracks --labels bare.zarr/seg"):
        assert scores(f"evaluate {result} --truth truth")["TRA"] == 1
    assert "--labels" in refusal("evaluate bare.zarr --truth truth")


@pytest.mark.parametrize(("edge", "message"), [((100, 201), "201 has two predecessors"), ((100, 200), "one frame")])
def test_graphs_that_are_no_lineage_are_refused(edge, message):
    foreign_geff("in.zarr", base(), edges=[edge])
    with pytest.raises(InputError, match=message):
        read_sequence("in.zarr")


def test_edits_and_filters_in_trackmate_count():
    write_sequence(read_sequence(save("in", base(), BASE_TRACKS)), "out.xml")
    text = Path("out.xml").read_text().replace('<TrackID TRACK_ID="1" />', "")
    text = text.replace('<Edge SPOT_SOURCE_ID="4" SPOT_TARGET_ID="6" LINK_COST="0.0000" />', "")
    Path("theirs.xml").write_text(text.replace("out.labels.tif", "raw.tif"))
    assert read_sequence("theirs.xml").is_points
    tifffile.imwrite("LblImg_raw.tif", base() * 7, imagej=True, metadata={"axes": "TYX"})
    assert table(read_sequence("theirs.xml")) == sorted(
        [(0, 2, False), (3, 5, False), *((t, t, False) for t in range(6))]
    )


def test_the_table_of_objects():
    tifffile.imwrite("in.tif", with_division(), imagej=True, resolution=(2, 2), metadata={"axes": "TYX", "unit": "um"})
    run("track-graph in.tif -o out.csv")
    found = rows("out.csv")
    assert list(found[0])[:4] == ["track", "frame", "y", "x"] and len(found) == 15
    assert (found[0]["speed"], found[0]["confidence"], found[0]["parent"], found[0]["size"]) == ("", "", "0", "49")
    (daughter,) = (row for row in found if (row["frame"], row["x"]) == ("3", "20.0"))
    expected = {"parent": "1", "speed": "4.0", "speed_um": "2.0", "x_um": "10.0", "size": "25", "size_um2": "6.25"}
    assert daughter.items() >= expected.items() and 0 < float(daughter["division_confidence"]) <= 1
    assert table(read_sequence("out.csv")) == [(0, 2, False), (0, 5, False), (3, 5, True), (3, 5, True)]


@pytest.mark.parametrize("tracker", ["track-graph", "track-viterbi"])
@pytest.mark.parametrize("movie", [{}, {"shape": (20, 128, 128), "spacing": (3, 1, 1)}])
def test_trackers_link_points(tracker, movie):
    truth = simulate(Simulation(frames=15, seed=4, **movie)).truth
    names, spacing = ",".join(["frame", *"zyx"[-truth.grid.ndim :]]), ",".join(map(str, truth.grid.spacing))
    np.savetxt("in.csv", np.column_stack([truth.numbers, truth.place]), delimiter=",", header=names, comments="")
    run(f"{tracker} in.csv --spacing {spacing} | convert-tracks -o out.geff")
    graph, _ = geff.read("out.geff")
    found = {tuple(graph.nodes[node]["row"] - 1 for node in edge) for edge in graph.edges}
    assert len(graph) == len(truth.objects) and len(found & links(truth)) > 0.95 * len(links(truth))
    assert len(links(read_sequence("out.geff"))) == len(found)
    assert "no images" in refusal("segment-classic in.csv -o folder")
    assert "only points" in refusal(f"{tracker} in.csv -o folder")


def test_a_calibrated_model_without_its_label_image_gives_pixels_and_microns():
    write_sequence(sequence := calibrated(3), "in.xml")
    Path("in.labels.tif").unlink()
    expected = sequence.to_table()
    for name in ("out.csv", "out.geff"):
        write_sequence(read_sequence("in.xml"), name)
        found = read_sequence(name).to_table()
        for column in ("z", "x", "z_um", "x_um", "time_min"):
            np.testing.assert_allclose(np.sort(found[column]), np.sort(expected[column]), atol=1e-3)
    graph, about = geff.read("out.geff")
    assert [axis.unit for axis in about.axes] == ["frame", *["micrometer"] * 3] and about.axes[0].scale == 90
    assert max(x for _, x in graph.nodes(data="x")) == expected["x_um"].max()


def test_our_model_has_what_fijis_reader_asks_for():
    write_sequence(calibrated(2), "out.xml")
    root = ElementTree.parse("out.xml")
    for name in ("DetectorSettings", "TrackerSettings", *(f"*/{kind}Analyzers" for kind in ("Spot", "Edge", "Track"))):
        assert root.find(f"Settings/{name}") is not None
    assert (root.find("Model").get("timeunits"), root.find(".//ImageData").get("timeinterval")) == ("min", "1.5")
    assert root.find(".//SpotsInFrame[@frame='4']/Spot").get("POSITION_T") == "6"


def test_a_merge_is_refused_unless_the_nodes_are_linked_anew():
    write_sequence(read_sequence(save("in", base(), BASE_TRACKS)), "in.xml")
    merge = '<Edge SPOT_SOURCE_ID="4" SPOT_TARGET_ID="7" /></Track>'
    Path("in.xml").write_text(Path("in.xml").read_text().replace("</Track>", merge, 1))
    with pytest.raises(InputError, match="node 7 has two predecessors"):
        read_sequence("in.xml")
    masks = read_sequence("in.xml", Reading(relinks=True))
    assert masks.lineage is None and np.array_equal(masks.to_array(), base())


def graph_over_base(axes, minutes=1, pixel=1, leave_out=0):
    """Two tracks with the properties `axes`, and their label image without any calibration."""
    graph = networkx.DiGraph()
    for node in range(12 - leave_out):
        t, cell = divmod(node, 2)
        place = (t * minutes, (16 + 28 * cell) * pixel, (12 + 28 * cell + t) * pixel)
        graph.add_node(node, **dict(zip(axes["axis_names"], place)))
        graph.add_edges_from([(node - 2, node)] if t else [])
    geff.write(graph, "in.geff", **axes)
    tifffile.imwrite("labels.tif", base(), metadata={"axes": "TYX"})


IN_UNITS = {
    "axis_names": ["t", "y", "x"],
    "axis_types": ["time", "space", "space"],
    "axis_units": ["minute", "micrometer", "micrometer"],
}


@pytest.mark.parametrize("minutes", [0.5, 1, 5])
def test_a_geff_in_minutes_and_microns_calibrates_its_label_image(minutes):
    graph_over_base(IN_UNITS, minutes, 0.65)
    found = read_sequence("in.geff", Reading(labels="labels.tif"))
    assert table(found) == [(0, 5, False)] * 2
    assert (found.grid.spacing, found.grid.unit, found.grid.interval) == ((0.65, 0.65), "micrometer", 60 * minutes)


def test_a_pixel_size_that_cannot_be_worked_out_is_asked_for():
    graph_over_base(IN_UNITS, 5, 0.65, leave_out=5)
    with pytest.raises(InputError, match="label image has no pixel size; give --spacing"):
        read_sequence("in.geff", Reading(labels="labels.tif"))
    found = read_sequence("in.geff", Reading(labels="labels.tif", spacing=(650, 650), unit="nanometer"))
    assert len(links(found)) == 5 and table(found)[:2] == [(0, 2, False), (0, 3, False)]


def test_untyped_axes_are_known_by_their_names():
    graph_over_base({"axis_names": ["time", "pos_y", "pos_x"]})
    assert table(read_sequence("in.geff", Reading(labels="labels.tif"))) == [(0, 5, False)] * 2


def test_axes_of_any_name():
    graph_over_base({"axis_names": ["a", "b", "c"]})
    with pytest.raises(InputError, match="--columns"):
        read_sequence("in.geff")
    found = read_sequence("in.geff", Reading(columns={"frame": "a", "y": "b", "x": "c"}))
    assert found.place[0].tolist() == [16, 12] and len(links(found)) == 10


def reviewed():
    sequence = calibrated(2)
    objects = sequence.objects
    child = np.flatnonzero(sequence.lineage.parent >= 0)[[2, 9]]
    lineage = replace(sequence.lineage, columns={"corrected": np.isin(np.arange(len(objects)), child)})
    chance = np.linspace(0, 1, len(objects), dtype=np.float32)
    aside = {"candidates": objects.with_columns(cell_chance=chance).select(chance < 0.3)}
    aside["replaced"] = objects.select(chance > 1)
    corrections = (Correction("link", 1, (2.5, 3), 2, (2, 3)), Correction("remove", 7, (0, 0)))
    return Sequence(objects.with_columns(cell_chance=chance), lineage, aside=aside, corrections=corrections)


@pytest.mark.parametrize("name", ["out.zarr", "out.tar", "out.geff", "out.xml", "out.tif", "out", "out.csv"])
def test_corrected_links_and_the_interval_reach_every_format(name):
    for _ in range(2):
        write_sequence(sequence := reviewed(), name, force=True)
    back = read_sequence(name)
    for column in ("track", "corrected", "time_min", "x_um"):
        np.testing.assert_allclose(back.to_table()[column], sequence.to_table()[column])
    assert back.corrections == (() if name == "out.csv" else sequence.corrections)


@pytest.mark.parametrize("name", ["out.zarr", "out.tar", "out.geff"])
def test_masks_aside_travel_with_their_columns(name, monkeypatch):
    monkeypatch.setattr("cellpipe.model.spool.RUNS_IN_MEMORY", 10)
    monkeypatch.setattr("cellpipe.model.objects.SPAN_RUNS", 20)
    monkeypatch.setattr("cellpipe.io.stream.BYTES_IN_MEMORY", 2000)
    sequence = reviewed()
    write_sequence(sequence.with_grid(replace(sequence.grid, series="B02")), name)
    back = read_sequence(name)
    assert_same(back, sequence)
    assert back.grid.series == "B02" and back.aside.keys() == sequence.aside.keys()
    for kind, masks in sequence.aside.items():
        np.testing.assert_equal((back.aside[kind].runs, back.aside[kind].columns), (masks.runs, masks.columns))
