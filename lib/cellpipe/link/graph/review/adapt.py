"""Adapting the costs to one movie from a person's answers, so that like errors elsewhere go too.

The networks are asked about the movie as if nothing had been corrected. Wherever an answer tells the right output for
a row, that row is an example. Each network's last layer is then moved to

    minimise  loss(examples)  +  ANCHOR loss(other rows, against the network's own outputs)  +  |change|² / 2

with the logistic loss. The second term matters: a person is shown mostly errors, and a network that learned from
those alone would turn against all its decisions.
"""

from collections.abc import Sized
from dataclasses import dataclass, field, replace

import numpy as np

from cellpipe.link.graph.constraints import Constraints
from cellpipe.link.graph.costs import CostModel
from cellpipe.link.graph.features.divisions import Divisions
from cellpipe.link.graph.features.events import Moves, ObjectsAmongEvents
from cellpipe.link.graph.features.links import LinksInContext
from cellpipe.link.graph.network import Network, chance
from cellpipe.link.graph.odds import Rules
from cellpipe.link.graph.questions import NETWORKS
from cellpipe.link.graph.stages.brightness import measure_brightness
from cellpipe.link.graph.stages.candidates import propose_links
from cellpipe.link.graph.stages.events import weigh_events
from cellpipe.link.graph.stretches.plan import stretches_of
from cellpipe.link.graph.tracker import Linker
from cellpipe.model import Sequence

ADAPTED = ("lineage/link", "lineage/division", "lineage/move", "lineage/object")
FEWEST_ANSWERS = 10  # fewer say too little about a movie to be worth another pass over it
ANCHOR = 0.2  # the weight of a row without an answer
PRIOR_SPREAD = 4.0  # log-odds by which a change of length 1 moves a typical row, at most
BIAS_SPREAD = 0.5  # log-odds by which it moves all rows together
MOST_ANCHORS = 10_000  # rows without an answer; they stand for all
NEWTON_STEPS = 8
LARGEST_ODDS = 30.0  # log-odds beyond this would only overflow
UNKNOWN = np.nan


def adapted_costs(linker: Linker, masks: Sequence, answers: Constraints) -> CostModel:
    """The linker's costs after they have learned from the `answers`; in a long movie, from the stretch with most."""
    model = linker.model
    answered = np.concatenate([answers.fixed[:, 1], answers.forbidden[:, 1], answers.starts, answers.ends])
    stretches = stretches_of(masks.objects, linker.settings, answers)
    frame = masks.objects.frame[answered]
    counts = [np.count_nonzero((frame >= stretch.first) & (frame < stretch.stop)) for stretch in stretches]
    if max(counts) < FEWEST_ANSWERS:
        return model
    first, _, _, stop = stretches[np.argmax(counts)]
    image = linker.image
    state = replace(linker, image=image and (lambda t: image(first + t))).first_state(masks.stretch(first, stop))
    learner = _Learner(model, answers.between(*masks.objects.bounds[[first, stop]].tolist()))
    weigh_events(propose_links(measure_brightness(replace(state, costs=learner))), "lineage")
    return replace(model, networks={**model.networks, **learner.learned})


@dataclass(frozen=True, eq=False)
class _Learner:
    """Answers as a cost model does, but first adapts the network that is asked."""

    model: CostModel
    answers: Constraints
    learned: dict[str, Network] = field(default_factory=dict)

    @property
    def rules(self) -> Rules:
        return self.model.rules

    def log_odds(self, name: str, rows: Sized) -> np.ndarray:
        if name not in ADAPTED or not len(rows):
            return self.model.log_odds(name, rows)
        self.learned[name] = _adapted(self.model.network(name), name, rows, right_outputs(rows, self.answers))
        return CostModel(self.learned).log_odds(name, rows)


def right_outputs(rows: Sized, answers: Constraints) -> np.ndarray:
    """For each row and each of a network's first outputs, 1 or 0 as the answers have it, or `UNKNOWN`."""
    if isinstance(rows, ObjectsAmongEvents):
        return _appears_and_vanishes(answers, len(rows))
    if isinstance(rows, Divisions):
        links = rows.links
        right = _is_link(answers, links.source[rows.sisters], links.target[rows.sisters], len(rows.scene))
        # A person who confirms one link of a mother would have added the other.
        only_child = answers.fixed_children(len(rows.scene))[rows.mother] == 1
        return np.where((right == 0).any(axis=1) | only_child, 0, right.prod(axis=1))[:, None]
    context = rows.context if isinstance(rows, Moves) else rows
    assert isinstance(context, LinksInContext)
    size = len(context.scene)
    source = context.links.source[context.rows]
    right = _is_link(answers, source, context.links.target[context.rows], size)
    children = answers.fixed_children(size)[source]
    right[(children > 0) & (right != 1)] = 0
    if isinstance(rows, Moves):
        right[children > 1] = 0
    return right[:, None]


def _is_link(answers: Constraints, source: np.ndarray, target: np.ndarray, size: int) -> np.ndarray:
    is_fixed = answers.fixed_parent(size)[target] == source
    return np.where(is_fixed, 1, np.where(answers.allows(source, target, size), UNKNOWN, 0))


def _appears_and_vanishes(answers: Constraints, size: int) -> np.ndarray:
    right = np.full((size, 2), UNKNOWN)
    right[answers.starts, 0] = 1
    right[answers.ends, 1] = 1
    right[answers.fixed[:, 1], 0] = 0
    right[answers.fixed[:, 0], 1] = 0
    return right


def _adapted(network: Network, name: str, rows: Sized, right: np.ndarray) -> Network:
    """The network with its last layer fitted to the rows whose `right` outputs are known."""
    is_example = np.isfinite(right).any(axis=1)
    if not is_example.any():
        return network
    stride = len(rows) // MOST_ANCHORS + 1
    is_used = is_example | (np.arange(len(rows)) % stride == 0)
    hidden = _last_hidden(network, name, rows, is_used)

    centre = hidden.mean(axis=0)
    unit = PRIOR_SPREAD / max(np.sqrt(hidden.var(axis=0).sum()), 1e-6)
    design = np.column_stack([(hidden - centre) * unit, np.full(len(hidden), BIAS_SPREAD)])
    last = network.layers[-1].copy()
    for output, answer in enumerate(right[is_used].T):
        so_far = hidden @ last[:-1, output] + last[-1, output]
        known = np.isfinite(answer)
        wanted = np.where(known, answer, chance(np.clip(so_far, -LARGEST_ODDS, LARGEST_ODDS)))
        change = _ridge_logistic(design, so_far, wanted, np.where(known, 1, ANCHOR * stride))
        last[:-1, output] += unit * change[:-1]
        last[-1, output] += BIAS_SPREAD * change[-1] - unit * centre @ change[:-1]
    return replace(network, layers=[*network.layers[:-1], last])


def _last_hidden(network: Network, name: str, rows: Sized, is_used: np.ndarray) -> np.ndarray:
    """What the last layer reads, for the rows that are marked."""
    tables = []
    first = 0
    for table in NETWORKS[name].features.tables(rows, network.features):
        tables.append(table[is_used[first : first + len(table)]])
        first += len(table)
    values = np.concatenate(tables)
    for layer in network.layers[:-1]:
        values = np.maximum(values @ layer[:-1] + layer[-1], 0)
    return values.astype(float)


def _ridge_logistic(design: np.ndarray, offset: np.ndarray, wanted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The x that minimises |x|² / 2 plus the weighted logistic loss of ``offset + design @ x``, by Newton's steps."""
    x = np.zeros(design.shape[1])
    for _ in range(NEWTON_STEPS):
        likely = chance(np.clip(offset + design @ x, -LARGEST_ODDS, LARGEST_ODDS))
        miss = likely - wanted
        # The loss is flat where an output is sure and wrong. More curvature there keeps a step from overshooting.
        curvature = weight * np.maximum(likely * (1 - likely), np.abs(miss) / 4)
        x -= np.linalg.solve((design.T * curvature) @ design + np.eye(len(x)), design.T @ (weight * miss) + x)
    return x
