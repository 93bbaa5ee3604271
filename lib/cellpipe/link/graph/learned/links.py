"""Possible links with their log-odds, and what they say about each object's past and future."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import best, largest, rival, roots, take, total
from cellpipe.base.neighbours import local_mean, norm
from cellpipe.link.graph.learned.network import SURE, chance, table
from cellpipe.link.graph.learned.scene import Scene, log, trend
from cellpipe.model import Objects

SETTLED = 6.0  # log-odds


@dataclass(frozen=True, eq=False)
class Side:
    """Links seen from one end: from their sources looking ahead, or from their targets looking back."""

    scene: Scene
    own: np.ndarray
    other: np.ndarray
    logit: np.ndarray

    @cached_property
    def link(self) -> np.ndarray:
        """Each object's likeliest link, or -1."""
        return best(self.own, self.logit, len(self.scene))

    @cached_property
    def first(self) -> np.ndarray:
        """The log-odds of that link."""
        return take(self.logit, self.link, -SURE)

    @cached_property
    def rival(self) -> np.ndarray:
        """For each link, the log-odds of the likeliest other link of its object."""
        return rival(self.own, self.logit, len(self.scene), -SURE)

    @cached_property
    def second(self) -> np.ndarray:
        return take(self.rival, self.link, -SURE)

    @cached_property
    def partner(self) -> np.ndarray:
        """The object at the far end of the likeliest link, or the object itself if that link is unlikely."""
        return np.where(self.first > -1, take(self.other, self.link), np.arange(len(self.scene)))

    @cached_property
    def share(self) -> np.ndarray:
        """For each link, the area expected at its far end over the area at this one."""
        return chance(self.logit) * self.scene.area[self.other] / self.scene.area[self.own]

    @cached_property
    def mass(self) -> np.ndarray:
        """The sum of each object's shares: about 1 for a cell that goes on."""
        return np.bincount(self.own, self.share, len(self.scene)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Links:
    """Links `source` -> `target`, sorted, with the log-odds that both hold a part of one cell or of its daughter.

    `overlap` counts the pixels that they share.
    """

    scene: Scene
    source: np.ndarray
    target: np.ndarray
    overlap: np.ndarray
    logit: np.ndarray

    def likely(self, floor: float) -> "Links":
        keep = self.logit > floor
        return Links(self.scene, self.source[keep], self.target[keep], self.overlap[keep], self.logit[keep])

    def carried(self, objects: Objects, now: np.ndarray) -> "Links":
        """The links that survive a repair. `now` gives each object's place among `objects`, or -1 if it changed."""
        if (now >= 0).all():
            return self
        kept = (now[self.source] >= 0) & (now[self.target] >= 0)
        ends = now[self.source[kept]], now[self.target[kept]]
        return Links(Scene(objects, self.scene.stage), *ends, self.overlap[kept], self.logit[kept])

    @cached_property
    def ahead(self) -> Side:
        return Side(self.scene, self.source, self.target, self.logit)

    @cached_property
    def behind(self) -> Side:
        return Side(self.scene, self.target, self.source, self.logit)

    @cached_property
    def gap(self) -> np.ndarray:
        return self.scene.frame[self.target] - self.scene.frame[self.source]

    @cached_property
    def plain(self) -> np.ndarray:
        """Mark the likely links that have no likely rival. They chain objects into tracklets."""
        return (self.logit > 0) & (self.ahead.rival < 0) & (self.behind.rival < 0)

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last object of each object's tracklet."""
        return self._chain_ends(self.plain)

    @cached_property
    def strand(self) -> tuple[np.ndarray, np.ndarray]:
        """The frames that each object's strand lasts before and after it.

        A strand follows likely links that are the likeliest of both their ends. Unlike a tracklet it runs past
        rivals, so it stays whole where the borders of touching cells stray, and ends only where their number changes.
        """
        first, last = self._chain_ends(self._mutual)
        return self.scene.frame - self.scene.frame[first], self.scene.frame[last] - self.scene.frame

    @cached_property
    def _mutual(self) -> np.ndarray:
        rows = np.arange(len(self.logit))
        return (self.ahead.link[self.source] == rows) & (self.behind.link[self.target] == rows) & (self.logit > 0)

    @cached_property
    def cycle(self) -> np.ndarray:
        """Each object's age and whether its birth was seen; its time left and whether that ends in a division.

        Divisions are taken to be where a lasting strand branches off, and times are in the movie's typical cycles.
        """
        frame, (past, future) = self.scene.frame, self.strand
        born, mother = (past == 0) & (self.behind.first > 0) & (future >= 3), np.zeros(len(frame), bool)
        mother[self.behind.partner[born]] = True
        born[self.target[self._mutual & mother[self.source]]] = True
        first, last = self._chain_ends(self._mutual & ~mother[self.source])
        age, left = frame - frame[first] + 1, frame[last] - frame + 1
        whole = age[mother & born[first]]
        typical = np.quantile(whole, 0.7) if len(whole) >= 10 else min(len(frame) / (mother.sum() + 1), frame[-1] + 1)
        return table(log(age / typical, 0.05), born[first], log(left / typical, 0.05), mother[last])

    def _chain_ends(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        before, after = np.full((2, len(self.scene)), -1)
        before[self.target[chosen]], after[self.source[chosen]] = self.source[chosen], self.target[chosen]
        return roots(before), roots(after)

    @cached_property
    def motion(self) -> "Motion":
        sure = self.plain & (self.logit > 1) & (self.gap == 1)
        return Motion.of(self.scene, self.source[sure], self.target[sure])

    @cached_property
    def doubtful(self) -> np.ndarray:
        """The rows that context could still change. Most links are sure and without a rival, and cost no more work."""
        alone = [np.bincount(end, minlength=len(self.scene))[end] == 1 for end in (self.source, self.target)]
        return np.flatnonzero(~(alone[0] & alone[1] & (self.logit > SETTLED) & (self.gap == 1)))

    @cached_property
    def climate(self) -> np.ndarray:
        """For each frame, what the movie is like around then: its divisions, errors, speed and crowding."""
        scene, (past, future), frames = self.scene, self.strand, self.scene.objects.grid.frames
        frame, radius = scene.frame, scene.typical_radius
        inner = (frame > 0) & (frame < frames - 1) & (scene.looks[:, 6] > 1.2)
        branches, joins = (past == 0) & (self.behind.first > 0), (future == 0) & (self.ahead.first > 0)
        events = [
            branches & (future >= 4),
            branches & (future == 0) & joins,
            joins & (past >= 2),
            inner & (past + future == 0),
        ]
        events += [
            inner * chance(-self.ahead.first),
            np.bincount(self.source, chance(self.logit) * (self.gap > 1), len(scene)),
        ]
        events.append(chance(self.behind.second) * (past > 0))
        rates = [log(trend(frame, event, frames), 0.002) for event in events]
        crowding = log(np.minimum(scene.neighbours[1][:, 0] / radius, 10))
        means = [
            trend(frame, v, frames) for v in (log(self.motion.step / radius), crowding, log(self.motion.flicker, 0.01))
        ]
        return table(*rates, *means, np.full(frames, "intensity" in scene.objects.columns))

    @cached_property
    def story(self) -> np.ndarray:
        """Features of each object in time: its next links both ways, its tracklet, and how that begins and ends."""
        scene, blocks = self.scene, []
        head, frame = self.ends[0], scene.frame
        mean_size = np.bincount(head, scene.size)[head] / np.bincount(head)[head]
        for side, far, end, limit in zip((self.behind, self.ahead), (self.ahead, self.behind), self.ends, (0, -1)):
            next_but_one = side.partner[side.partner]
            edge = frame == range(scene.objects.grid.frames)[limit]
            junction = table(
                side.first / 4, side.second / 4, take(far.rival, side.link, -SURE) / 4, log(side.mass, 0.2)
            )
            lasts = np.abs(frame[end] - frame)
            # How long the tracklets beyond the junction last: the likeliest one, and the shortest of the likely ones.
            shortest = -largest(side.own[side.logit > 0], -lasts[side.other[side.logit > 0]], len(scene), -30)
            beyond = table(np.log1p(np.minimum(lasts[side.partner], 30)), np.log1p(shortest), edge)
            blocks += [junction, edge, np.log(np.maximum(np.abs(frame[side.partner] - frame), 1))]
            blocks += [scene.size[ids] - scene.size for ids in (side.partner, next_but_one, side.partner[next_but_one])]
            blocks += [scene.light[side.partner, 0] - scene.light[:, 0], scene.shape[1][side.partner] - scene.shape[1]]
            blocks += [np.log1p(np.minimum(lasts, 30)), table(junction, beyond, scene.looks[:, 5])[end]]
        return table(scene.looks, scene.size - mean_size, *blocks, *np.log1p(np.minimum(self.strand, 30)))


@dataclass(frozen=True, eq=False)
class Motion:
    """How cells move, from links that are sure. All are values for each object, for one frame.

    Attributes
    ----------
    flow : the step that the drift of its frame, its neighbours' steps and the segmenter predict.
    before, after : its own last and next step beyond the flow, scaled by how well such steps predict in this movie.
    step : the typical length of a step beyond the flow, around its time.
    flicker : the typical change of log area, around its time.
    """

    flow: np.ndarray
    before: np.ndarray
    after: np.ndarray
    step: np.ndarray
    flicker: np.ndarray

    @classmethod
    def of(cls, scene: Scene, source: np.ndarray, target: np.ndarray) -> "Motion":
        size, frame, frames = len(scene), scene.frame, scene.objects.grid.frames
        move, known = np.zeros_like(scene.place), np.zeros(size, bool)
        move[source], known[source] = scene.place[target] - scene.place[source], True
        # An object's own step is left out of its prediction, which would otherwise confirm whatever was linked.
        others = np.bincount(frame[source], minlength=frames)[frame] - known
        drift = (total(frame, move, frames)[frame] - move) / (others[:, None] + 1)
        drift *= _slope(drift[source], move[source])
        local = local_mean(move - drift, known, scene.neighbours[0])
        flow = (drift + local * _slope(local[source], (move - drift)[source])).astype(np.float32)
        if len(scene.predicted.source):
            jump = np.diff(scene.stage, axis=0, append=scene.stage[-1:])[frame]
            beyond = scene.predicted.moves(flow + jump) - jump - flow
            flow += (beyond * _slope(beyond[source], (move - flow)[source])).astype(np.float32)
        after, before = (move - flow) * known[:, None], np.zeros_like(move)
        before[target] = after[source]
        persistence = np.float32(_slope(before[source], after[source]))
        floor = 0.03 * scene.typical_radius
        step = np.exp(scene.trend(source, np.log(norm(after[source]) + floor[source])))
        flicker = scene.trend(source, np.minimum(np.abs(scene.size[target] - scene.size[source]), 0.3))
        return cls(flow, persistence * before, persistence * after, step if len(source) else 10 * floor, flicker)


def _slope(predictor: np.ndarray, outcome: np.ndarray) -> float:
    return float(np.clip((predictor * outcome).sum(dtype=float) / ((predictor**2).sum(dtype=float) + 1e-9), 0, 1))
