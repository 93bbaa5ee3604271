"""Reading our own store, with whatever other programs have changed in it or added to it."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import edited, geff, provenance, store, zarr_members
from cellpipe.io.edited import ReadMasks
from cellpipe.io.faults import blame
from cellpipe.io.reading import Reading
from cellpipe.io.source import Loaded, Source
from cellpipe.io.stored_labels import StoredLabels, calibrated_by
from cellpipe.io.tree import Tree
from cellpipe.io.zarr_members import METADATA, Checked
from cellpipe.model import Grid, Lineage, Objects, Runs, Sequence
from cellpipe.model.earlier import Earlier
from cellpipe.model.lineage import link_column
from cellpipe.model.objects import POINT
from cellpipe.model.spool import spooled


class Tables:
    """All that a store holds beside its frames. `grid` is the one that it was written with."""

    def __init__(self, tree: Tree) -> None:
        self.files = Checked(tree)
        root = self.files.document(METADATA)["attributes"]
        self.ome = root["ome"]
        self.record = root[store.STORE]
        self.grid = provenance.recorded_grid(self.record)
        self.graph = "" if "geff" in root else store.GEFF  # the first release's NAME.geff had its graph at the root
        # A graph without nodes has no chunk, and so nothing in the manifest.
        had_nodes = any(name.startswith(f"{self.graph}nodes") for name in self.files.checksums)
        self.has_graph = self.record["tracked"] or had_nodes

    def graph_is_ours(self) -> bool:
        """False if the graph was added or written anew. No other program writes our very indentation."""
        metadata = self.files.get(self.graph + METADATA)
        if metadata is None:
            return self.files.get(f"{self.graph}.zattrs") is None
        if self.graph and metadata != zarr_members.as_json(json.loads(metadata)):
            return False
        nodes = self.files.document(f"{self.graph}nodes/ids/{METADATA}")["shape"][0]
        links = self.files.document(f"{self.graph}edges/ids/{METADATA}")["shape"][0]
        return self.record["tracked"] or nodes == 0 or (self.has_graph and links == 0)

    def column_names(self) -> list[str]:
        return [name for name in self._properties("node") if name not in store.PLACE]

    def node(self, name: str) -> np.ndarray:
        return self.files.table(f"{self.graph}nodes/props/{name}/values")

    def columns(self) -> dict[str, np.ndarray]:
        return {name: self.node(name) for name in self.column_names()}

    def lineage(self) -> Lineage | None:
        if not self.record["tracked"]:
            return None
        label = self.node("label").astype(np.int64)
        before, child = self.files.table(f"{self.graph}edges/ids").view(np.int64).T
        parent = np.full(len(label), -1)
        parent[child] = before
        columns = {}
        for name in self._properties("edge"):
            columns[name] = link_column(len(label), child, self.files.table(f"{self.graph}edges/props/{name}/values"))
        return Lineage(parent, label, columns)

    def aside(self) -> dict[str, Objects]:
        return {name: self._aside(f"{store.ASIDE}{name}/") for name in self.record.get("aside", [])}

    def earlier(self, grid: Grid) -> Earlier:
        """The objects as they were written, for masks on `grid` that have been edited since."""
        result = Earlier.without_objects(grid)
        if self.has_graph:
            place = np.stack([self.node(axis) for axis in grid.axes], axis=1) / self.grid.spacing
            label = self.node("label").astype(np.int64)
            result = Earlier(grid, self.node("t"), label, place, self.lineage(), self.columns())
        corrections = provenance.recorded_corrections(self.record)
        return replace(result, aside=self.aside(), corrections=corrections, history=tuple(self.record["history"]))

    def _properties(self, kind: str) -> list[str]:
        if not self.has_graph:
            return []
        return list(self.files.document(self.graph + METADATA)["attributes"]["geff"][f"{kind}_props_metadata"])

    def _aside(self, folder: str) -> Objects:
        about = self.files.document(folder + METADATA)["attributes"]

        def part(number: int, span: list[int]) -> Objects:
            start, length, owner = self.files.table(f"{folder}runs_{number}").T
            return Objects(self.grid.stretch(*span), Runs(start, length.astype(np.int32), owner.astype(np.int32)))

        masks = spooled(self.grid, (part(number, span) for number, span in enumerate(about["spans"])))
        return masks.with_columns(**{name: self.files.table(folder + name) for name in about["columns"]})


@dataclass(frozen=True, eq=False, kw_only=True)
class Stored(Source):
    """An opened store. Its `masks` come with their lineage and all else that it holds."""

    tables: Tables
    labels: StoredLabels
    relinks: bool

    def masks(self, workers: int) -> Sequence:
        masks = super().masks(workers)
        tables = self.tables
        with blame(self.name):
            if self.labels.were_edited():
                earlier = tables.earlier(replace(self.grid, numbers=tables.grid.numbers))
                return edited.taken_back(earlier, masks, self.relinks)
            lineage = tables.lineage()
            return replace(
                masks,
                objects=masks.objects.with_columns(**tables.columns()),
                lineage=lineage,
                given_labels=None if lineage else masks.given_labels,
                aside=tables.aside(),
                corrections=provenance.recorded_corrections(tables.record),
            )


def open_store(tree: Tree, reading: Reading, read_masks: ReadMasks, graph: Path | None = None) -> Source:
    """Open a store. `graph` is the one in it that the user named, if any."""
    with blame(tree.name):
        tables = Tables(tree)
        grid = calibrated_by(tables.ome, tables.grid)
        if graph is None and reading.masks:
            graph = _sole_graph(tree, tables, reading)
        if graph is not None and reading.masks and not _is_our_graph(graph, tree, tables):
            return _with_foreign_graph(graph, tree, grid, reading, read_masks)
        if reading.labels:
            if not tables.record["tracked"] or POINT in tables.column_names():
                raise InputError(edited.NO_LINEAGE)
            return Loaded.of(tree.name, edited.from_labels(tables.earlier(grid), reading, read_masks))
        remedy = f"for masks that you edited, give STORE/{store.LABELS}"
        if tables.record["tracked"]:
            remedy = f"for masks that you edited, add --labels STORE/{store.LABELS}"
        labels = StoredLabels(tables.files, grid, remedy)
        source = Stored(
            tree.name,
            labels.grid,
            labels.slabs,
            columns={POINT: tables.node(POINT)} if POINT in tables.column_names() else {},
            history=tuple(tables.record["history"]),
            ours=True,
            tables=tables,
            labels=labels,
            relinks=reading.relinks,
        )
        if source.is_points and reading.spacing:
            points = source.masks(reading.workers)
            return Loaded.of(tree.name, points.with_grid(points.grid.with_spacing(reading.spacing, reading.unit)))
        return source


def _sole_graph(tree: Tree, tables: Tables, reading: Reading) -> Path | None:
    """The graph in a store, if there is one. Refuses a store in which it is unclear what the user means."""
    folder = Path(tree.name)
    if not reading.labels and any(name.partition("/")[0] == "labels" for name in tree.names):
        ours = f"STORE/{tables.graph[:-1] if tables.record['tracked'] and tables.graph else store.LABELS}"
        raise InputError(f"a labels group was added to it; give STORE/labels/NAME for those masks, or {ours} for ours")
    if folder.is_dir():
        return geff.find_graph(folder)
    has_nodes = any(name.startswith(f"{store.GEFF}nodes") for name in tree.names)
    if has_nodes and not tables.graph_is_ours():
        raise InputError("another program wrote its graph; unpack the tar, and give the folder")
    return None


def _is_our_graph(graph: Path, tree: Tree, tables: Tables) -> bool:
    return graph.resolve() == Path(tree.name, tables.graph).resolve() and tables.graph_is_ours()


def _with_foreign_graph(graph: Path, tree: Tree, grid: Grid, reading: Reading, read_masks: ReadMasks) -> Source:
    """Another program's graph over our masks, unless it names others."""
    from cellpipe.io import geff_reader

    own = Path(tree.name, store.LABELS)

    def masks_for(path: str | Path) -> Sequence:
        if Path(path).resolve() not in (own.resolve(), own.parent.resolve()):
            return read_masks(path)
        tables = Tables(tree)
        labels = StoredLabels(tables.files, grid, f"give another label image than STORE/{store.LABELS} with --labels")
        masks = Source(tree.name, labels.grid, labels.slabs, ours=True).masks(reading.workers)
        if reading.spacing:
            masks = masks.with_grid(masks.grid.with_spacing(reading.spacing, reading.unit))
        return replace(masks, history=tuple(tables.record["history"]))

    with blame(graph.name):
        return Loaded.of(tree.name, geff_reader.read(graph, reading, masks_for, own))
