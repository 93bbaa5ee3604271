"""Where GEFF graphs and their masks lie. `geff_reader` reads graphs, and `store` writes ours."""

from pathlib import Path

from cellpipe.base.errors import InputError


def labels_beside(path: Path) -> Path:
    """Where the masks of a graph that we write lie. Inside it, they would go when another program rewrites it."""
    return path.with_name(f"{path.stem}.labels.zarr")


def is_graph(folder: Path) -> bool:
    return (folder / "nodes/ids").is_dir() and (folder / "edges").is_dir()


def find_graph(folder: Path) -> Path | None:
    """The folder itself if it is a graph, or else the one graph in a Zarr group."""
    graphs = [folder] if is_graph(folder) else list(filter(is_graph, sorted(folder.iterdir())))
    if len(graphs) > 1:
        raise InputError(f"it holds the graphs {graphs[0].name} and {graphs[1].name}; add the name of one to its path")
    return graphs[0] if graphs else None
