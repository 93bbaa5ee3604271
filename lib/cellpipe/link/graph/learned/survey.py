"""The tracklet step with learned costs: find possible links and weigh them, first alone and then in context."""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import best, distinct, find, largest, rival, take
from cellpipe.base.neighbours import Finder, norm
from cellpipe.link.graph.learned.links import Links, Motion, Side
from cellpipe.link.graph.learned.network import SURE, Asking, Block, Question, chance, picked
from cellpipe.link.graph.learned.scene import Scene, log
from cellpipe.link.graph.settings import Settings
from cellpipe.link.stage import Overlaps, Stage
from cellpipe.model import Objects
from cellpipe.model.runs import overlaps, shifted

DELTA_T = 6
UNLIKELY = -6.0  # links with lower log-odds are dropped


def survey(objects: Objects, stage: Stage, settings: Settings) -> Asking[Links]:
    """The likely links."""
    scene = Scene(objects, stage.offset)
    links, motion = _first_look(scene, stage.ahead)
    links = _within_reach(links, motion, settings)
    ids = links.source, links.target
    logit = yield Question("survey/link alone", _pair_features(links, motion, slice(None)), ids, scene.objects)
    links = replace(links, logit=logit[:, 0]).likely(UNLIKELY)
    links = yield from resurvey(links, settings, "survey")
    return (yield from _reconsider(links, links, "survey/link again"))


def resurvey(links: Links, settings: Settings, name: str) -> Asking[Links]:
    """The likely links, with new ones for the objects that these leave unexplained."""
    return (yield from _reconsider(_with_loose_ends(links, settings), links, f"{name}/link"))


def _reconsider(links: Links, known: Links, name: str) -> Asking[Links]:
    rows, logit = links.doubtful, links.logit.copy()
    ids = links.source[rows], links.target[rows]
    logit[rows] = (yield Question(name, link_features(links, known, rows), ids, links.scene.objects))[:, 0]
    return replace(links, logit=logit).likely(UNLIKELY)


def _first_look(scene: Scene, ahead: Overlaps) -> tuple[Links, Motion]:
    """Links to the next frame by overlap and, for objects without a good one, by nearness."""
    size, frame, place, (source, target, shared) = len(scene), scene.frame, scene.place, ahead
    likeness = shared / (scene.area[source] + scene.area[target] - shared)
    keys = [source * size + target, scene.predicted.source * size + scene.predicted.target]
    for end, step in ((source, 1), (target, -1)):
        unsure = np.flatnonzero(largest(end, likeness, size, 0) < 0.6)
        near, _ = scene.finder.nearest(place[unsure], frame[unsure] + step, 4)
        keys.append((unsure[:, None] * size + near if step == 1 else near * size + unsure[:, None])[near >= 0])
    key = distinct(np.concatenate(keys))
    source, target, overlap = key // size, key % size, take(shared, find(keys[0], key), 0)
    cost = norm(place[target] - place[source]) / scene.radius[source] + 2 * np.abs(
        scene.size[target] - scene.size[source]
    )
    clear = np.minimum(-rival(source, -cost, size, -20), -rival(target, -cost, size, -20)) > 1.2 * cost
    if len(keys[1]):
        clear = np.isin(key, keys[1]) & (np.bincount(scene.predicted.source, minlength=size)[source] == 1)
    return Links(scene, source, target, overlap, np.zeros(len(key))), Motion.of(scene, source[clear], target[clear])


def _within_reach(links: Links, motion: Motion, settings: Settings) -> Links:
    """Without the links that leave the search region. By default it is many steps and a few cells wide."""
    scene, source, target = links.scene, links.source, links.target
    radii, gap = scene.radius[source] + scene.radius[target], links.gap
    reach = 3 * np.maximum(radii, scene.typical_radius[source]) + 8 * motion.step[source] * np.sqrt(gap)
    if settings.roi is not None:
        reach = settings.roi * scene.typical_radius[source] + scene.radius[target]
    far = norm(scene.place[target] - scene.place[source] - gap[:, None] * motion.flow[source]) > reach
    return replace(links, logit=np.where(far & (links.overlap == 0), -np.inf, links.logit)).likely(-np.inf)


def _with_loose_ends(links: Links, settings: Settings) -> Links:
    """Add links for objects that are not yet well accounted for: among them, and from the loosest to any object."""
    scene, motion, size, frame = links.scene, links.motion, len(links.scene), links.scene.frame
    sides, keys = (links.ahead, links.behind), [np.zeros(0, int)]
    loose = [np.flatnonzero((side.first < 2.5) | (side.mass < 0.72)) for side in sides]
    for side, own, others, way in zip(sides, loose, loose[::-1], (1, -1)):
        among, loosest = Finder(scene.place[others], frame[others]), own[side.first[own] < 1]
        for gap in range(1, min(settings.delta_t or DELTA_T, scene.objects.grid.frames - 1) + 1):
            searches = [(own if gap < 3 else loosest, among, others, 3 if gap == 1 else 2)]
            searches += [(loosest, scene.finder, np.arange(size), 6 // gap)] * (gap < 3)
            for ids, finder, found, k in searches:
                expected = scene.place[ids] + way * min(gap, 2) * motion.flow[ids]
                near = take(found, finder.nearest(expected, frame[ids] + way * gap, k)[0])
                keys.append((ids[:, None] * size + near if way == 1 else near * size + ids[:, None])[near >= 0])
    known, key = links.source * size + links.target, distinct(np.concatenate(keys))
    key = key[find(known, key) < 0]
    new = _within_reach(
        Links(scene, key // size, key % size, 0 * key, np.full(len(key), -SURE, np.float32)), motion, settings
    )
    new = replace(new, overlap=_shared_pixels(scene, new.source, new.target))
    order = np.argsort(np.append(known, new.source * size + new.target), kind="stable")
    columns = ("source", "target", "overlap", "logit")
    return Links(scene, *(np.append(getattr(links, name), getattr(new, name))[order] for name in columns))


def _shared_pixels(scene: Scene, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    objects, frame, shared = scene.objects, scene.frame, np.zeros(len(source), int)
    near = np.flatnonzero(
        norm(scene.place[target] - scene.place[source]) < 0.8 * (scene.reach[source] + scene.reach[target])
    )
    source, target = source[near], target[near]
    jump = (scene.stage[frame[target]] - scene.stage[frame[source]]) / objects.grid.scale
    offset = np.column_stack([frame[target] - frame[source], np.rint(jump).astype(int)])
    link, other, pixels = overlaps(shifted(objects.runs_of(source), offset, objects.grid), objects.runs)
    shared[near] = np.bincount(link, pixels * (other == target[link]), len(near))
    return shared


def _pair_features(links: Links, motion: Motion, rows: np.ndarray | slice) -> list[Block]:
    """What two objects say about their link, and how it compares with the other links of either."""
    scene, source, target, overlap = links.scene, links.source[rows], links.target[rows], links.overlap[rows]
    gap, overlap = links.gap[rows].astype(np.float32), overlap.astype(np.float32)
    move = scene.place[target] - scene.place[source] - np.minimum(gap, 2)[:, None] * motion.flow[source]
    distance, step = norm(move), motion.step[source] * np.sqrt(gap)
    growth, stretch = scene.size[target] - scene.size[source], scene.shape[0]
    near = -log(distance / step, 0.5) - 2 * np.abs(growth) - np.log(gap)
    likeness = overlap / (scene.area[source] + scene.area[target] - overlap)
    blocks: list[Block] = [
        np.log(gap),
        log(distance / step, 0.3),
        log(distance / (scene.radius[source] + scene.radius[target]), 0.1),
        log(norm(move - motion.before[source]) / step, 0.3),
        log(norm(move - motion.after[target]) / step, 0.3),
        growth,
        log(np.abs(growth) / (motion.flicker[source] + 0.01), 1),
        log(norm(stretch[target] - stretch[source]), 0.03),
        np.abs(scene.light[target] - scene.light[source]),
        log(motion.step[source] / scene.typical_radius[source]),
    ]
    for end in (source, target):
        blocks += [overlap / scene.area[end], picked(scene.looks, end)]
        blocks.append(log(np.einsum("ni,nij,nj->n", move, scene.precision[end], move), 0.5))
        blocks += [near - rival(end, near, len(scene), -6), likeness - rival(end, likeness, len(scene), 0)]
    return blocks


def link_features(links: Links, known: Links, rows: np.ndarray) -> list[Block]:
    """The features of some `rows` of `links`, in the light of the `known` links, which are among them."""
    scene, motion, frame, (head, tail) = links.scene, known.motion, links.scene.frame, known.ends
    blocks: list[Block] = [
        *_pair_features(links, motion, rows),
        links.logit[rows] / 4,
        picked(known.climate, frame[links.source[rows]]),
    ]
    blocks += [
        np.log1p(np.minimum(frames[ids[rows]], 6)) for frames in known.strand for ids in (links.source, links.target)
    ]
    blocks.append(picked(known.cycle[:, :2], links.source[rows]))
    for side, far, past, end in (
        (links.ahead, links.behind, known.behind, head),
        (links.behind, links.ahead, known.ahead, tail),
    ):
        own, other = side.own[rows], side.other[rows]
        earlier, rest = past.partner[own], np.maximum(side.mass[own] - side.share[rows], 0)
        span = np.sqrt(np.abs(frame[other] - frame[earlier]))
        blocks += [
            side.rival[rows] / 4,
            _rivals_options(side, far)[rows] / 4,
            log(rest, 0.2),
            log(rest + scene.area[other] / scene.area[own]),
            past.first[own] / 4,
            past.second[own] / 4,
            log(past.mass[own], 0.2),
            np.log1p(np.minimum(np.abs(frame[end[own]] - frame[own]), 10)),
            scene.size[other] - scene.size[earlier],
            scene.size[own] - scene.size[past.partner[earlier]],
            log(norm(scene.place[other] - scene.place[earlier]) / (motion.step[own] * span), 0.3),
            np.abs(frame[side.partner[own]] - frame[own]) < links.gap[rows],
            *_as_sisters(side, rows),
        ]
    return blocks


def _as_sisters(side: Side, rows: np.ndarray) -> list[np.ndarray]:
    """How well a link's far end mirrors that of the object's likeliest other link, in place and in size."""
    scene, own, other = side.scene, side.own[rows], side.other[rows]
    runner_up = best(own, np.where(side.link[own] == rows, -np.inf, side.logit[rows]), len(scene))
    sister = np.where(side.link[own] == rows, other[runner_up[own]], side.other[side.link[own]])
    middle = (scene.place[other] + scene.place[sister]) / 2 - scene.place[own]
    balance = norm(middle) / (norm(scene.place[other] - scene.place[sister]) + 0.3 * scene.radius[own])
    unlike = np.abs(scene.size[other] - scene.size[sister])
    return [np.where(sister == other, 1, values) for values in (log(balance, 0.1), log(unlike, 0.1))]


def _rivals_options(side: Side, far: Side) -> np.ndarray:
    """For each link, how well the far ends of its object's other links could do without that object."""
    weight = chance(side.logit)
    weighted = weight * far.rival
    sums, weights = (np.bincount(side.own, amount, len(side.scene))[side.own] for amount in (weighted, weight))
    return (sums - weighted) / (weights - weight + 0.02)
