"""Opening the formats that hold nodes and links: GEFF, TrackMate XML and tables of points."""

import json
from pathlib import Path

from cellpipe.base.errors import InputError
from cellpipe.io import geff, store, stored
from cellpipe.io.edited import ReadMasks
from cellpipe.io.faults import blame
from cellpipe.io.reading import Reading
from cellpipe.io.source import Loaded, Source
from cellpipe.io.tree import Tree
from cellpipe.io.zarr_members import METADATA, Checked


def open_graph(path: Path, reading: Reading, read_masks: ReadMasks) -> Source:
    """Open a GEFF graph's folder, an XML file, or a table."""
    if path.is_dir():
        return _open_geff(path, reading, read_masks)
    with blame(str(path)):
        if path.suffix.lower() == ".xml":
            from cellpipe.io import trackmate

            return Loaded.of(str(path), trackmate.read(path, reading, read_masks))
        from cellpipe.io import spreadsheet

        return Loaded.of(str(path), spreadsheet.read(path, reading, read_masks))


def _open_geff(path: Path, reading: Reading, read_masks: ReadMasks) -> Source:
    above = path.resolve().parent
    if (above / METADATA).is_file() and store.is_ours(tree := Tree.of_folder(above)):
        return stored.open_store(tree, reading, read_masks, graph=path)
    tree = Tree.of_folder(path)
    with blame(str(path)):
        beside = _store_beside(path, tree, reading) if store.is_ours(tree, store.GRAPH_OF_STORE) else None
        if beside is None:
            from cellpipe.io import geff_reader

            usual_labels = geff.labels_beside(path)
            # Masks beside our points are left from an earlier output of that name.
            has_labels = usual_labels.is_dir() and not store.is_ours(tree, store.GRAPH_OF_POINTS)
            sequence = geff_reader.read(path, reading, read_masks, usual_labels if has_labels else None)
            return Loaded.of(str(path), sequence)
    return stored.open_store(beside, reading, read_masks)


def _store_beside(path: Path, graph: Tree, reading: Reading) -> Tree | None:
    """The store that we wrote with a graph, and that holds the same; None if --labels is to take its place."""
    name = json.loads(graph.read(METADATA))["attributes"][store.GRAPH_OF_STORE]["store"]
    places = (path.resolve().with_name(Path(name).name), geff.labels_beside(path))
    stores = [Tree.of_folder(place) for place in places if (place / METADATA).is_file()]
    for tree in stores:
        if _holds_the_same(Checked(tree), Checked(graph)):
            return tree
    if reading.labels:
        return None
    if not stores:
        raise InputError(f"its masks, {name}, are not beside it; copy them too, or name them with --labels")
    raise InputError(f"it was changed, or {name} is from another run; if they do belong together, add --labels {name}")


def _holds_the_same(whole: Checked, graph: Checked) -> bool:
    chunks = [name for name in whole.checksums if name.startswith(store.GEFF)]
    return all(whole.is_as_written(name, graph.get(name.removeprefix(store.GEFF)) or b"") for name in chunks)
