"""Other people's trackers and scorers, as commands: peers.py laptrack|byotrack MASKS OUT, or traccuracy RES GT."""

import sys
from pathlib import Path

import numpy as np
import tifffile


def frames(folder):
    return [tifffile.imread(file) for file in sorted(Path(folder).glob("*.tif"))]


def laptrack(folder, out):
    """Centroids; every cut-off is 1.5 median diameters."""
    from laptrack import LapTrack
    from skimage.measure import regionprops_table

    masks = frames(folder)
    tables = [regionprops_table(mask, properties=("label", "centroid", "area")) for mask in masks]
    diameter = 2 * np.sqrt(np.median(np.concatenate([table["area"] for table in tables])) / np.pi)
    cutoff = (1.5 * diameter) ** 2
    tracker = LapTrack(cutoff=cutoff, gap_closing_cutoff=cutoff, splitting_cutoff=cutoff)
    graph = tracker.predict([np.column_stack([table["centroid-0"], table["centroid-1"]]) for table in tables])
    track, rows = {}, []
    Path(out).mkdir()
    for t, (mask, table) in enumerate(zip(masks, tables)):
        labels = np.zeros(int(mask.max()) + 1, np.uint16)
        for i, label in enumerate(table["label"]):
            before = next(iter(graph.predecessors((t, i))), None)
            if before is not None and before[0] == t - 1 and graph.out_degree(before) == 1:
                track[t, i] = track[before]
                rows[track[before] - 1][2] = t
            else:
                track[t, i] = len(rows) + 1
                rows.append([len(rows) + 1, t, t, track.get(before, 0)])
            labels[label] = track[t, i]
        tifffile.imwrite(Path(out, f"mask{t:03}.tif"), labels[mask], compression="zlib", compressionargs={"level": 1})
    np.savetxt(Path(out, "res_track.txt"), rows, "%d")


def byotrack(folder, out):
    """The Kalman linker, with the settings of its entry to the challenge's linking benchmark."""
    from byotrack.api.detector import GroundTruthDetector
    from byotrack.dataset import ctc
    from byotrack.implementation.linker.frame_by_frame.kalman_linker import KalmanLinker, KalmanLinkerParameters
    from scipy.spatial import KDTree

    video = np.stack(frames(folder))[..., None]
    detections = GroundTruthDetector().run(video)
    radius = float(np.sqrt(np.concatenate([found.mass.numpy() for found in detections]).mean() / np.pi))
    places = [found.position.numpy() for found in detections if len(found) > 1]
    spacing = float(np.mean([np.median(KDTree(place).query(place, 2)[0][:, 1]) for place in places]))
    parameters = KalmanLinkerParameters(
        association_threshold=max(3 * radius, spacing),
        detection_std=radius / 2,
        process_std=3 * radius,
        kalman_order=0,
        cost="euclidean",
        association_method="sparse_opt_smooth",
        n_valid=1,
        n_gap=1,
        split_factor=1,
        track_building="smoothed",
    )
    tracks = KalmanLinker(parameters).run(video, detections)
    ctc.save_tracks(
        tracks, out, detections_sequence=detections, default_radius=3 * radius, shape=video.shape[1:-1], n_digit=3
    )


def traccuracy(result, truth):
    """The challenge's technical measures."""
    from traccuracy import run_metrics
    from traccuracy.loaders import load_ctc_data
    from traccuracy.matchers import CTCMatcher
    from traccuracy.metrics import CTCMetrics

    graphs = load_ctc_data(str(Path(truth, "TRA"))), load_ctc_data(result)
    print(run_metrics(*graphs, CTCMatcher(), [CTCMetrics()])[0][0]["results"])


if __name__ == "__main__":
    {"laptrack": laptrack, "byotrack": byotrack, "traccuracy": traccuracy}[sys.argv[1]](*sys.argv[2:])
