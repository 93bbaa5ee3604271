"""Tables of points and of corrections, as programs and people save them."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellpipe import InputError
from cellpipe.io import Reading, read_sequence, write_sequence
from cellpipe.io.corrections import as_text, read_corrections
from cellpipe.io.times import timing
from cellpipe.model import Correction, Grid
from movies import base, save

POINTS = [(t, 10.5 + 30 * cell, -3.25 + t + 20 * cell) for t in range(1, 6) for cell in (1, 0)]


def read(*lines, **options):
    Path("in.csv").write_bytes("\n".join(lines).encode())
    return read_sequence("in.csv", Reading(**options))


def rows(template, **more):
    def with_comma(value):
        return str(value).replace(".", ",")

    return [template.format(t=t, y=y, x=x, yc=with_comma(y), xc=with_comma(x), **more) for t, y, x in POINTS]


def in_file_order(points):
    order = np.argsort(points.objects.columns["row"])
    return [(t, y, x) for t, (y, x) in zip(points.numbers[order].tolist(), points.place[order].tolist())]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("frame,y,x", "{t},{y},{x}"),
        ("frame,y,x", "{t},{y},{x},"),
        ("\ufeffsep=;\r\nMy cells\r\n\r\nX (µm);Note;Y (µm);Frame\r", '{xc};"a; b";{yc};{t}\r\n;;;\r'),
        ("frame,note,y,x", '{t},"two\nlines",{y},{x}'),
        (" \tArea\tX\tY\tSlice", "1\t5\t{x}\t{y}\t{t}"),
        (" ,X,Y,Ch,Slice,Frame", "1,{x},{y},1,{t},1"),
        (
            "LABEL,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME\nLabel,X,Y,Z,T,Frame\n,(um),(um),(um),(s),",
            "a,{x},{y},0,9.5,{t}",
        ),
        ("index,axis-0,axis-1,axis-2", "0,{t}.0,{y},{x}"),
        ("label,centroid-0,centroid-1,t", "1,{y},{x},{t}"),
        ("ImageNumber,Location_Center_X,Location_Center_Y", '{t},"{xc}","{yc}"'),
        (
            "ImageNumber,Metadata_Frame,Metadata_T,Metadata_Well,AreaShape_Center_X,AreaShape_Center_Y,"
            "Location_Center_X,Location_Center_Y",
            "{t},0,{t},A01,{x},{y},{x},{y}",
        ),
    ],
)
def test_points_as_they_are_saved(header, row):
    assert in_file_order(read(header, *rows(row))) == POINTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n", "no line names the columns .* --columns"),
        ("x,y\n1,2\n", "no column for the time"),
        ("frame,x,y\n", "no points"),
        ("frame,x,y\n0,1,2\n1,,2\n", "line 3 has '' as its x"),
        ("frame;x;y\n0;1.234,5;2\n", "'1.234,5'"),
        ('frame,x,y\n0,"1,234",2\n', "thousands"),
        ("frame;x;y\n0;1.234;2,5\n", "thousands"),
        ("frame,pos_x,centre_x,y\n", "columns 2 and 3 .* --columns 'x=pos_x'"),
        ("time,x,y\n0.5,1,1\n1.5,1,1\n1.7,1,1\n2.7,1,1\n", "evenly spaced"),
        ("frame,x,y\n0,1,1\n60,1,1\n61,1,1\n120,1,1\n180,1,1\n", "evenly spaced"),
        ("frame,x,y\n0,1,2\n1,1,5,2\n", "line 3 has 4 values"),
        ("frame,x,y,note\n0,1,2,\n1,1,5,2,\n", "line 3 has 5 values"),
        ('frame,x,y,note\n0,1,2,"dim\n1,1,2,\n', "line 2 has a quotation mark"),
        ("frame,x,y\n0,1,2\n1,1,2\n2,1,2\n3,1,2\n6,4,8\n", "line 6 holds the sums"),
        ("frame,x,y,area\n0,10,25,3\n1,10,2", "line 3 is cut short"),
        ("frame,x,y,Ch\n0,1,2,1\n0,1,2,2\n", "Ch has several channels"),
    ],
)
def test_unclear_points_get_one_line(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("last", [["Total,30,255,97.5"], ["Mean,3,25.5,9.75", "SD,1.4,15,10", "Min,1,10.5,-2.25"]])
def test_rows_of_totals_are_no_points(last):
    assert in_file_order(read("Label,Slice,Y,X", *rows("a,{t},{y},{x}"), *last)) == POINTS


def test_columns_of_any_name():
    lines = ["When,Row,Col,x", *rows("{t},{y},{x},7")]
    assert in_file_order(read(*lines, columns={"frame": "when", "y": "Row", "x": "Col"})) == POINTS
    with pytest.raises(InputError, match="check --columns"):
        read(*lines, columns={"frame": "Whence", "y": "Row", "x": "Col"})


@pytest.mark.parametrize("column", ["Metadata_Well", "Group_Number", "Metadata_Drug", "FileName_DNA", "source"])
def test_two_wells_are_never_joined(column):
    second = [f"{t + 5},B02,{y},{x}" for t, y, x in POINTS]
    lines = [f"ImageNumber,{column},Location_Center_Y,Location_Center_X", *rows("{t},A01,{y},{x}"), *second]
    with pytest.raises(InputError, match=f"told apart by {column}; choose one with --series: 0 .A01., 1 .B02."):
        read(*lines)
    assert in_file_order(read(*lines, series=0)) == POINTS
    chosen = read(*lines, series="B02")
    assert chosen.grid.series == "B02" and sorted(chosen.objects.columns["row"]) == list(range(11, 21))


@pytest.mark.parametrize(
    ("header", "times", "frames", "interval"),
    [
        ("time (s)", [0, 60, 121, 180], [0, 1, 2, 3], 60),
        ("t", [0, 60, 121, 180], [0, 1, 2, 3], None),
        ("time_ms", [0, 33, 67, 100], [0, 1, 2, 3], 0.1 / 3),
        ("Time [min]", [0, 60, 121, 241, 300], [0, 1, 2, 4, 5], 3600),
        ("time (s)", [0.5, 1.0, 2.0, 2.5], [0, 1, 3, 4], 0.5),
        ("frame", [0, 2, 5, 7], [0, 2, 5, 7], None),
        ("frame", [3, 4, 5, 105], [0, 1, 2, 102], None),
    ],
)
def test_uneven_times_are_consecutive_frames_and_holes_stay(header, times, frames, interval):
    points = read(f"{header},x,y", *(f"{t},1,1\n{t},1,1\n{t},9,9" for t in times))
    assert points.objects.frame.tolist() == np.repeat(frames, 3).tolist()
    assert points.grid.interval == pytest.approx(interval)


@given(st.floats(30, 5000), st.lists(st.floats(-0.04, 0.04), min_size=4, max_size=30), st.integers(0, 2), st.booleans())
def test_jitter_never_moves_a_frame(step, jitter, hole, counts_frames):
    frames = np.arange(len(jitter))
    frames[2:] += hole
    times = np.rint((frames + 1 + jitter) * step)
    assert timing(times, counts_frames).frame.tolist() == frames.tolist()


def test_points_keep_their_units_and_lineage_through_every_format():
    lines = ["frame,id,parent_id,z,y,x", "4,7,-1,1,2,3", "4,8,,3,20,30", "6,9,7,1,2,4", "6,10,7,2,2,9"]
    points = read(*lines, spacing=(2, 0.5, 0.5), unit="micrometer", interval=90)
    table = points.to_table()
    assert (table["z_um"].tolist(), table["x"].tolist(), table["time_min"].tolist()) == (
        [2, 6, 2, 4],
        [3, 30, 4, 9],
        [3, 3, 4.5, 4.5],
    )
    assert table["parent"].tolist() == [0, 0, 1, 1] and table["speed_um_per_min"][2] == pytest.approx(0.5 / 1.5)
    for name in ("out.csv", "out.geff", "out.tar"):
        write_sequence(points, name)
        back = read_sequence(name)
        assert back.grid == points.grid
        np.testing.assert_equal(back.to_table(), table)


def test_points_in_a_stream_take_a_later_spacing():
    lines = ["frame,id,parent_id,z,y,x", "0,1,,1,2,3", "0,2,,3,20,30", "1,3,2,1,2,4", "1,4,1,2,2,9"]
    write_sequence(read(*lines), "points.tar")
    later = read_sequence("points.tar", Reading(spacing=(5, 1, 1)))
    at_once = read(*lines, spacing=(5, 1, 1))
    np.testing.assert_equal((later.objects.runs, later.to_table()), (at_once.objects.runs, at_once.to_table()))


def test_a_tables_lineage_goes_onto_masks():
    save("masks", base(3), numbers=range(1, 4))
    tracked = read("frame,id,parent_id,y,x", "1,1,-1,16,12", "2,2,1,44,41", "3,3,2,44,42", labels="masks")
    assert tracked.lineage.parent.tolist() == [-1, -1, -1, 0, -1, 3] and not tracked.is_points


HEADER = "action,frame,y,x,to_frame,to_y,to_x"
MOVIE = Grid((64, 64), range(10))


def corrections(*lines, grid=MOVIE):
    Path("fixes.csv").write_text("\n".join(lines))
    return read_corrections("fixes.csv", grid)


def test_corrections_as_people_save_them():
    found = corrections(
        "Action;Note;Frame;X;Y;To frame;To X;To Y", "Link;hm;3;12,5;10;4;13;11", ";;;", "merge;;2;1;1;;5;5"
    )
    assert found == (Correction("link", 3, (10, 12.5), 4, (11, 13)), Correction("merge", 2, (1, 1), 2, (5, 5)))
    assert [each.line for each in found] == [2, 4]
    assert corrections(as_text(found, 2)) == found and corrections(HEADER) == ()
    deep = (Correction("end", 3, (2, 10, 12)),)
    assert corrections(as_text(deep, 3), grid=Grid((4, 64, 64), range(10))) == deep


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("join,1,2,3,,,", "'join' is no action"),
        ("link,1,2,3,,,", "link needs a second"),
        ("link,1,2,3,2,,3", "it has no to_y"),
        ("link,2,2,3,1,2,3", "link goes to a later frame"),
        ("end,1,2,3,2,2,3", "end takes one place"),
        ("split,1,2,3,2,2,3", "split takes two places in one frame"),
        ("end,1.5,2,3,,,", "its frame is 1.5"),
        ("end,10,2,3,,,", "there is no frame 10"),
        ("end,1,2,64,,,", "x=64 lies outside"),
        ("end,1,two,3,,,", "has 'two' as its y"),
        ("link,1,2,5,3,2,2,3", "has 8 values"),
    ],
)
def test_a_faulty_correction_is_refused_with_its_line(row, message):
    with pytest.raises(InputError, match=f"fixes.csv: line 3:? {message}"):
        corrections(HEADER, "start,1,2,3,,,", row)
