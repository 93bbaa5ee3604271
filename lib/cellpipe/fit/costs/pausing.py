"""Running a stage of the tracker so that it pauses whenever it asks a network that has not been fitted yet."""

from collections.abc import Mapping, Sized
from dataclasses import replace
from queue import SimpleQueue
from threading import Thread
from typing import NamedTuple

import numpy as np

from cellpipe.link.graph.costs import CostModel
from cellpipe.link.graph.network import Network
from cellpipe.link.graph.odds import Rules
from cellpipe.link.graph.state import State
from cellpipe.link.graph.tracker import Stage


class Asked(NamedTuple):
    """The network that a paused stage waits for, and the rows that it asks about."""

    name: str
    rows: Sized


class PausingRun:
    """One stage on one movie. It is the stage's judge, and keeps the stage waiting in a thread of its own.

    Parameters
    ----------
    networks
        Those fitted so far. The caller adds the one that was `asked` before it lets the run `go_on`.

    Attributes
    ----------
    state
        The stage's input, and its result once nothing is `asked` any more.
    """

    rules = Rules()

    def __init__(self, stage: Stage, state: State, networks: Mapping[str, Network]) -> None:
        self.state = state
        self.asked: Asked | None = None
        self._networks = networks
        self._may_go_on: SimpleQueue[None] = SimpleQueue()
        self._outcomes: SimpleQueue[Asked | State | Exception] = SimpleQueue()
        self._thread = Thread(target=self._run, args=(stage,), daemon=True)

    def go_on(self) -> None:
        """Start or resume the stage, and wait until it pauses or ends."""
        if self.asked:
            self.asked = None
            self._may_go_on.put(None)
        else:
            self._thread.start()
        outcome = self._outcomes.get()
        if isinstance(outcome, Exception):
            raise outcome
        if isinstance(outcome, State):
            self.state = outcome
        else:
            self.asked = outcome

    def abandon(self) -> None:
        """Let a paused stage fail, so that its thread ends."""
        self._networks = {}
        self._may_go_on.put(None)

    def log_odds(self, name: str, rows: Sized) -> np.ndarray:
        if name not in self._networks:
            self._outcomes.put(Asked(name, rows))
            self._may_go_on.get()
        return CostModel({name: self._networks[name]}).log_odds(name, rows)

    def _run(self, stage: Stage) -> None:
        try:
            self._outcomes.put(stage(replace(self.state, costs=self)) if len(self.state.objects) else self.state)
        except Exception as error:
            self._outcomes.put(error)
