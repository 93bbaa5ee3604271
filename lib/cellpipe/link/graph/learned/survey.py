"""The tracklet step with learned costs: find possible links and weigh them, first alone and then in context."""

from dataclasses import replace

import numpy as np

from cellpipe.groups import distinct, find, largest, rival, take
from cellpipe.link.graph.learned.links import Links, Motion, Side
from cellpipe.link.graph.learned.network import SURE, Asking, Question, chance, table
from cellpipe.link.graph.learned.scene import Scene, log
from cellpipe.link.graph.settings import Settings
from cellpipe.link.stage import overlaps_ahead
from cellpipe.model.runs import overlaps, shifted
from cellpipe.neighbours import nearest, nearest_pairs, norm

DELTA_T = 6
UNLIKELY = -6.0  # links with lower log-odds are dropped


def survey(scene: Scene, settings: Settings, name: str) -> Asking[Links]:
    """The likely links. `name` tells the networks of this round from those of others."""
    links, motion = _first_look(scene)
    links = _within_reach(links, motion, settings)
    logit = yield Question(f"{name}/link alone", _pair_features(links, motion), (links.source, links.target), scene)
    links = replace(links, logit=logit[:, 0]).likely(UNLIKELY)
    for stage in ("link", "link again"):
        wider = _with_loose_ends(links, settings) if stage == "link" else links
        logit = yield Question(f"{name}/{stage}", link_features(wider, links), (wider.source, wider.target), scene)
        links = replace(wider, logit=logit[:, 0]).likely(UNLIKELY)
    return links


def _first_look(scene: Scene) -> tuple[Links, Motion]:
    """Links to the next frame by overlap and, for objects without a good one, by nearness."""
    objects, size, frame, place = scene.objects, len(scene), scene.frame, scene.place
    jump = np.diff(scene.stage, axis=0, append=scene.stage[-1:])
    source, target, shared = overlaps_ahead(objects, jump[frame])
    likeness = shared / (scene.area[source] + scene.area[target] - shared)
    keys = [source * size + target]
    for end, step in ((source, 1), (target, -1)):
        unsure = np.flatnonzero(largest(end, likeness, size, 0) < 0.6)
        near, _ = nearest(place, frame, place[unsure], frame[unsure] + step, 4)
        keys.append((unsure[:, None] * size + near if step == 1 else near * size + unsure[:, None])[near >= 0])
    key = distinct(np.concatenate(keys))
    source, target, overlap = key // size, key % size, take(shared, find(keys[0], key), 0)
    cost = norm(place[target] - place[source]) / scene.radius[source] + 2 * np.abs(
        scene.size[target] - scene.size[source]
    )
    clear = np.minimum(-rival(source, -cost, size, -20), -rival(target, -cost, size, -20)) > 1.2 * cost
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
    """Add links, over gaps too, between objects that are not yet well accounted for."""
    scene, motion, size, frame = links.scene, links.motion, len(links.scene), links.scene.frame
    ends, starts = (np.flatnonzero((side.first < 2.5) | (side.mass < 0.72)) for side in (links.ahead, links.behind))
    known = links.source * size + links.target
    keys, shares = [known], [links.overlap]
    runs = scene.objects.runs_of(ends)
    later = scene.objects.select(np.isin(np.arange(size), starts)).runs
    for gap in range(1, min(settings.delta_t or DELTA_T, scene.objects.grid.frames - 1) + 1):
        expected = scene.place[ends] + min(gap, 2) * motion.flow[ends]
        end, start = nearest_pairs(expected, frame[ends] + gap, scene.place[starts], frame[starts], 3 if gap < 3 else 1)
        key = distinct(ends[end] * size + starts[start])
        key = key[find(known, key) < 0]
        jump = scene.stage[np.minimum(frame[ends] + gap, len(scene.stage) - 1)] - scene.stage[frame[ends]]
        offset = np.column_stack([np.full(len(ends), gap), np.rint(jump / scene.objects.grid.scale).astype(int)])
        end, start, shared = overlaps(shifted(runs, offset, scene.objects.grid), later)
        keys.append(key)
        shares.append(take(shared, find(ends[end] * size + starts[start], key), 0))
    key = np.concatenate(keys)
    order = np.argsort(key)
    logit = np.append(links.logit, np.full(len(key) - len(known), -SURE, np.float32))
    wider = Links(scene, key[order] // size, key[order] % size, np.concatenate(shares)[order], logit[order])
    return _within_reach(wider, motion, settings)


def _pair_features(links: Links, motion: Motion) -> np.ndarray:
    """What two objects say about their link, and how it compares with the other links of either."""
    scene, source, target, gap = links.scene, links.source, links.target, links.gap.astype(np.float32)
    move = scene.place[target] - scene.place[source] - np.minimum(gap, 2)[:, None] * motion.flow[source]
    distance, step = norm(move), motion.step[source] * np.sqrt(gap)
    growth, stretch = scene.size[target] - scene.size[source], scene.shape[0]
    near = -log(distance / step, 0.5) - 2 * np.abs(growth) - np.log(gap)
    likeness = links.overlap / (scene.area[source] + scene.area[target] - links.overlap)
    blocks = [
        np.log(gap),
        log(distance / step, 0.3),
        log(distance / (scene.radius[source] + scene.radius[target]), 0.1),
        log(norm(move - motion.before[source]) / step, 0.3),
        log(norm(move - motion.after[target]) / step, 0.3),
        growth,
        log(np.abs(growth) / (motion.flicker[source] + 0.01), 1),
        log(norm(stretch[target] - stretch[source]), 0.03),
        np.abs(scene.light[target] - scene.light[source]),
        log(motion.step / scene.typical_radius)[source],
    ]
    for end in (source, target):
        blocks += [links.overlap / scene.area[end], scene.looks[end]]
        blocks.append(log(np.einsum("ni,nij,nj->n", move, scene.precision[end], move), 0.5))
        blocks += [near - rival(end, near, len(scene), -6), likeness - rival(end, likeness, len(scene), 0)]
    return table(*blocks)


def link_features(links: Links, known: Links) -> np.ndarray:
    """The features of `links`, in the light of the `known` ones, which are among them."""
    scene, source, target, motion = links.scene, links.source, links.target, known.motion
    blocks = [_pair_features(links, motion), links.logit / 4, known.climate[source]]
    frame, (head, tail) = scene.frame, known.ends
    for side, far, past, end in (
        (links.ahead, links.behind, known.behind, head),
        (links.behind, links.ahead, known.ahead, tail),
    ):
        own, other, earlier = side.own, side.other, past.partner[side.own]
        span = np.sqrt(np.abs(frame[other] - frame[earlier]))
        blocks += [
            side.rival / 4,
            _rivals_options(side, far) / 4,
            log(side.mass[own] - side.share, 0.2),
            log(side.mass[own] - side.share + scene.area[other] / scene.area[own]),
            table(
                past.first / 4, past.second / 4, log(past.mass, 0.2), np.log1p(np.abs(frame[end] - frame).clip(0, 10))
            )[own],
            scene.size[other] - scene.size[earlier],
            log(norm(scene.place[other] - scene.place[earlier]) / (motion.step[own] * span), 0.3),
            np.abs(frame[side.partner[own]] - frame[own]) < links.gap,
        ]
    return table(*blocks)


def _rivals_options(side: Side, far: Side) -> np.ndarray:
    """For each link, how well the far ends of its object's other links could do without that object."""
    weight = chance(side.logit)
    weighted = weight * far.rival
    sums, weights = (np.bincount(side.own, amount, len(side.scene))[side.own] for amount in (weighted, weight))
    return (sums - weighted) / (weights - weight + 0.02)
