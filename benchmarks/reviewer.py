"""Wrong and missing links against the number of answers, for a simulated reviewer who answers from the truth.

    reviewer.py [PLOT.png]    on PSC 01 and epidermis 02 of $CTC_DATA

One answer settles one of the page's questions, with what the page offers there: the reviewer confirms or cuts the
link, clicks the right predecessor and successors of the cells shown, and adds, splits or removes a mask that is wrong.
The movie is tracked again after each round of answers.
"""

import os
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np

import cellpipe
from cellpipe.link.graph import track_graph
from cellpipe.link.graph.review import adapt
from cellpipe.metrics.aogm import link_errors
from cellpipe.metrics.matching import Matching
from cellpipe.model import Correction, Sequence
from cellpipe.view.doubts import doubts

MOVIES = {
    "PSC 01": ("PhC-C2DL-PSC/01_ST/SEG", "PhC-C2DL-PSC/01_GT/TRA"),
    "epidermis 02": ("epidermis/02_GT/TRA", "epidermis/02_GT/TRA"),
}
ROUNDS = 4
ANSWERS_A_ROUND = 50


class Reviewer:
    """Looks at one result, and knows the truth."""

    def __init__(self, result, truth):
        self.result = result
        self.truth = truth
        self.matching = Matching(truth, result)
        self.cells_in = {}
        for cell, mask in enumerate(self.matching.match.tolist()):
            self.cells_in.setdefault(mask, []).append(cell)

    def errors(self):
        wrong = link_errors(self.matching)
        return len(wrong["ED"]) + len(wrong["EA"])

    def answer(self, doubt):
        """The rows for one question. It shows where `before` goes, and where `after` comes from."""
        shown = [mask for mask in (doubt.before, doubt.after, doubt.sister) if mask >= 0]
        rows = [self._no_cell(mask) for mask in shown if mask not in self.cells_in]
        parent = self.truth.lineage.parent
        links = set()
        for cell in self.cells_in.get(doubt.before, []) if doubt.before >= 0 else []:
            children = np.flatnonzero(parent == cell)[:2].tolist()
            links |= {(cell, child) for child in children}
            if not children:
                rows += [*self._mask_for(cell), Correction("end", *self._on_cell(cell))]
        for mask in {doubt.after, doubt.sister} - {-1}:
            for cell in self.cells_in.get(mask, []):
                if parent[cell] < 0:
                    rows += [*self._mask_for(cell), Correction("start", *self._on_cell(cell))]
                elif self.truth.lineage.children[parent[cell]] <= 2:
                    links.add((int(parent[cell]), cell))
        for source, target in sorted(links):
            rows += [*self._mask_for(source), *self._mask_for(target)]
            rows.append(Correction("link", *self._on_cell(source), *self._on_cell(target)))
        return rows

    def _no_cell(self, mask):
        """The row for a mask that is no cell of its own: a piece of one, or nothing."""
        cell = self.truth.named_by(*self._on_mask(mask))
        if cell >= 0 and self.matching.sole[cell] >= 0:
            return Correction("merge", *self._on_mask(mask), *self._on_cell(cell))
        return Correction("remove", *self._on_mask(mask))

    def _mask_for(self, cell):
        """The rows that give a true cell a mask of its own."""
        mask = self.matching.match[cell]
        if mask < 0:
            return [Correction("add", *self._on_cell(cell))]
        others = [other for other in self.cells_in[mask] if other != cell]
        return [Correction("split", *self._on_cell(cell), *self._on_cell(other)) for other in others]

    def _on_mask(self, mask):
        return int(self.result.numbers[mask]), tuple(self.result.objects.inner_pixel[mask].tolist())

    def _on_cell(self, cell):
        mask = self.matching.sole[cell]
        if mask >= 0:
            return self._on_mask(mask)
        return int(self.truth.numbers[cell]), tuple(self.truth.objects.inner_pixel[cell].tolist())


def in_the_pages_order(result, count):
    return doubts(result, count)


def in_random_order(result, count):
    """Any of the result's decisions, however sure."""
    with patch("cellpipe.view.doubts.LEAST_CHANCE", 1e-30):
        every = doubts(result, 3 * len(result.objects))
    return [every[index] for index in np.random.default_rng(0).permutation(len(every))[:count]]


def review(result, truth, order):
    """The errors before the first round and after each, and the rows that were needed."""
    reviewer = Reviewer(result, truth)
    errors = [reviewer.errors()]
    for _ in range(ROUNDS):
        rows = [row for doubt in order(result, ANSWERS_A_ROUND) for row in reviewer.answer(doubt)]
        result = track_graph(result, corrections=rows)
        reviewer = Reviewer(result, truth)
        errors.append(reviewer.errors())
    return errors, len(result.corrections)


def curves(masks, truth):
    first = track_graph(Sequence(masks.objects))
    yield "the page's order", review(first, truth, in_the_pages_order)
    with patch.object(adapt, "FEWEST_ANSWERS", np.inf):
        yield "the page's order, costs not adapted", review(first, truth, in_the_pages_order)
    yield "random order", review(first, truth, in_random_order)


def plot(measured, path):
    from matplotlib.figure import Figure

    figure = Figure((9, 3.4), layout="constrained")
    for axes, (movie, lines) in zip(figure.subplots(1, len(measured), squeeze=False)[0], measured.items()):
        for name, errors in lines.items():
            axes.plot(np.arange(len(errors)) * ANSWERS_A_ROUND, errors, marker="o", label=name)
        axes.axhline(errors[0] / 2, color="grey", linestyle=":", label="half")
        axes.set(title=movie, xlabel="answers", ylabel="wrong and missing links", ylim=(0, None))
    axes.legend(loc="lower left", fontsize="small")
    figure.savefig(path, dpi=90)


def main():
    measured = {}
    for movie, paths in MOVIES.items():
        masks, truth = (cellpipe.read(Path(os.environ["CTC_DATA"], path)) for path in paths)
        for name, (errors, rows) in curves(masks, truth):
            measured.setdefault(movie, {})[name] = errors
            print(f"| {movie} | {name} | {' | '.join(map(str, errors))} | {rows} rows |", flush=True)
    if len(sys.argv) > 1:
        plot(measured, sys.argv[1])


if __name__ == "__main__":
    main()
