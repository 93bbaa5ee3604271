"""GEFF, TrackMate XML and CSV: ours in other people's readers, theirs in ours, and points without masks."""

import csv
import warnings
from dataclasses import replace
from pathlib import Path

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
from cellpipe.link.graph import track_graph
from cellpipe.simulate import Simulation, simulate
from movies import BASE_TRACKS, assert_same, base, random_sequence, save, table, with_division
from shell import refusal, run, scores


def links(sequence):
    return {(before, own) for own, before in enumerate(sequence.lineage.parent.tolist()) if before >= 0}


def calibrated(ndim):
    sequence = random_sequence(3, ndim)
    grid = replace(sequence.grid, spacing=(2.0, 0.5, 0.5)[-ndim:], unit="micrometer")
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


POINTS = [(t, 10.5 + 30 * cell, -3.25 + t + 20 * cell) for t in range(1, 6) for cell in (1, 0)]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("frame,y,x", "{t},{y},{x}"),
        ("\ufeffsep=;\r\nMy cells\r\n\r\nX (µm);Note;Y (µm);Frame\r", '{xc};"a; b";{yc};{t}\r\n;;;\r'),
        (" \tArea\tX\tY\tSlice", "1\t5\t{x}\t{y}\t{t}"),
        (
            "LABEL,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME\nLabel,X,Y,Z,T,Frame\n,(um),(um),(um),(s),",
            "a,{x},{y},0,9.5,{t}",
        ),
        ("index,axis-0,axis-1,axis-2", "0,{t}.0,{y},{x}"),
        ("label,centroid-0,centroid-1,t", "1,{y},{x},{t}"),
        ("ImageNumber,Location_Center_X,Location_Center_Y", '{t},"{xc}","{yc}"'),
    ],
)
def test_points_as_they_are_saved(header, row):
    lines = [row.format(t=t, y=y, x=x, yc=str(y).replace(".", ","), xc=str(x).replace(".", ",")) for t, y, x in POINTS]
    Path("in.csv").write_bytes("\n".join([header, *lines]).encode())
    found = track_graph(read_sequence("in.csv")).to_table()
    assert list(zip(found["frame"], found["y"], found["x"])) == sorted(POINTS, key=lambda point: point[1])
    assert found["track"].tolist() == [1] * 5 + [2] * 5 and found["row"].tolist() == [2, 4, 6, 8, 10, 1, 3, 5, 7, 9]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n", "no line names the columns"),
        ("x,y\n1,2\n", "no column for the time"),
        ("frame,x,y\n", "no points"),
        ("frame,x,y\n0,1,2\n1,,2\n", "line 3 has '' as its x"),
        ("frame;x;y\n0;1.234,5;2\n", "'1.234,5'"),
        ('frame,x,y\n0,"1,234",2\n', "thousands"),
        ("frame;x;y\n0;1.234;2,5\n", "thousands"),
        ("frame,x (px),x (um),y\n", "columns 2 and 3"),
        ("time,x,y\n0.5,1,1\n1.5,1,1\n1.7,1,1\n2.7,1,1\n", "evenly spaced"),
    ],
)
def test_unclear_points_get_one_line(text, message):
    Path("in.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_sequence("in.csv")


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


def test_coinciding_points_and_fractional_times_are_kept():
    Path("in.csv").write_text("time (s),x,y\n" + "".join(f"{t},1,1\n{t},1,1\n{t},9,9\n" for t in (0.5, 1.0, 2.0, 2.5)))
    assert read_sequence("in.csv").numbers.tolist() == np.repeat([0, 1, 3, 4], 3).tolist()
