"""What each meeting asks of the machine, and whether there is room for one more."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

from .errors import TenorError

log = logging.getLogger(__name__)

TYPICAL_LOAD = 0.07
"""Cores that a meeting needs for its finals (base.en, int8), where nobody has measured this machine."""
HEADROOM = 0.8
"""The share of the threads that admission fills. Finals come in bursts, and queue steeply beyond it."""
SURE_PER_THREAD = 2
"""Meetings that always get in and stay in, so that another program's burst of work turns nobody away."""
MEMORY_S = 30.0
"""The sound that a meeting's cost is averaged over."""
HISTORY_S = 600.0
"""The sound, of all meetings, that the cost of a typical one is averaged over."""
PLACE_S = 10.0
"""How long a meeting keeps its place without sound."""
AHEAD_S = 5.0
"""A meeting whose sound gains this much on the clock is a recording, which can wait."""
LATE_S = 2.0
"""While live sound waits this long for a thread, nobody is admitted, and the newest may have to go."""


class BusyError(TenorError):
    """The machine cannot carry another live meeting."""


@dataclass(eq=False)
class Demand:
    """One meeting's cost and pace."""

    spent_s: float  # its cost is the ratio of these two fading sums
    heard_s: float
    admitted_at: float | None = None
    heard_at: float = -math.inf  # when its latest sound was analysed
    arrived_at: float = -math.inf  # and when that had come
    ahead_s: float = 0
    lag_s: float = 0
    bulk: bool = False  # it is being fed faster than anyone speaks

    @property
    def load(self) -> float:
        """The cores that it needs at speaking pace."""
        return self.spent_s / self.heard_s


class Admission:
    def __init__(
        self, threads: int, max_meetings: int | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.rehearsed_load = TYPICAL_LOAD
        self.refused = 0
        self.capacity = HEADROOM * threads
        self._sure, self._max_meetings, self._clock = SURE_PER_THREAD * threads, max_meetings, clock
        self._active: set[Demand] = set()
        self._usual = 1.0  # what meetings have cost, as a share of the rehearsed load
        self._shed_at = self._warned_at = -math.inf

    @property
    def active(self) -> set[Demand]:
        """The meetings that have sound. Text alone costs too little to count."""
        recent = self._clock() - PLACE_S
        self._active = {demand for demand in self._active if demand.heard_at > recent}
        return self._active

    @property
    def load(self) -> float:
        """The cores that the active meetings have lately needed, at speaking pace."""
        return sum(demand.load for demand in self.active)

    @property
    def typical_load(self) -> float:
        """The rehearsal may have fallen on a slow moment, so experience lowers this, by up to half."""
        return self.rehearsed_load * self._usual

    @property
    def lag_s(self) -> float:
        """How long the slowest live meeting's sound waited for a thread."""
        recent = self._clock() - LATE_S
        return max((d.lag_s for d in self.active if d.heard_at > recent and not d.bulk), default=0)

    def demand(self) -> Demand:
        """For a new meeting, which is taken to be like the others until it has been heard for a while."""
        return Demand(self._mean(self.active) * PLACE_S, PLACE_S)

    def admit(self, demand: Demand) -> None:
        """Give a meeting a place, or raise BusyError. One that had a place a moment ago gets it back."""
        now = self._clock()
        if demand.admitted_at is None or now - demand.heard_at >= PLACE_S:
            if self._full(others := self.active - {demand}):
                self.refused += 1
                raise BusyError(f"this server is full, with {len(others)} live meetings; try again later")
            demand.admitted_at, demand.lag_s = now, 0
        demand.heard_at = now
        self._active.add(demand)

    def release(self, demand: Demand) -> None:
        """The meeting's sound has stopped, so it does not count until more comes."""
        self._active.discard(demand)

    def keep(self, demand: Demand) -> None:
        """Raise BusyError if the meeting must give way: the machine has fallen behind, and it came last."""
        now = self._clock()
        if demand.bulk or demand.lag_s < LATE_S or self._max_meetings or now - self._shed_at < LATE_S / 2:
            return
        # A burst passes by itself. Under too great a load, sound would go on waiting just short of the limit.
        if demand.lag_s < 2 * LATE_S and sum(d.load for d in self.active if not d.bulk) <= self.capacity:
            return
        places = [d.admitted_at for d in self.active if not d.bulk and d.admitted_at is not None]
        if len(places) > self._sure and demand.admitted_at == max(places):
            self._shed_at, demand.admitted_at = now, None
            self.refused += 1
            raise BusyError("this server has fallen behind, and this meeting came last; try again later")

    def record(self, demand: Demand, sound_s: float, arrived_at: float, spent_s: float, more: bool) -> None:
        """Some sound has just been analysed. `more` says whether more is waiting.

        `spent_s` is wall time, not CPU time: what other programs take from the machine is not ours to give.
        """
        now, sound_s = self._clock(), min(sound_s, MEMORY_S)
        fade = math.exp(-sound_s / MEMORY_S)
        demand.spent_s, demand.heard_s = demand.spent_s * fade + spent_s, demand.heard_s * fade + sound_s
        share = min(max(demand.load / self.rehearsed_load, 0.5), 1)
        self._usual += (share - self._usual) * sound_s / HISTORY_S
        # By arrival, so that a live meeting that is catching up is not taken for a recording.
        ahead_s = max(demand.ahead_s - (arrived_at - demand.arrived_at), 0) + sound_s
        demand.ahead_s, demand.arrived_at = min(ahead_s, 2 * AHEAD_S), arrived_at
        demand.bulk = ahead_s > AHEAD_S or (demand.bulk and more)
        demand.heard_at, demand.lag_s = now, now - spent_s - arrived_at
        self._active.add(demand)
        if demand.lag_s > 2 * LATE_S and not demand.bulk and now - self._warned_at > 60:
            self._warned_at = now
            log.warning("Live sound waits %.0f s to be analysed: the machine is overloaded", demand.lag_s)

    def _full(self, others: set[Demand]) -> bool:
        if self._max_meetings:
            return len(others) >= self._max_meetings
        if len(others) < self._sure:
            return False
        return self._mean(others) * (len(others) + 1) > self.capacity or self.lag_s > LATE_S

    def _mean(self, demands: set[Demand]) -> float:
        """A quiet meeting may begin to talk at any time, so none counts for less than a typical one."""
        return fmean([max(demand.load, self.typical_load) for demand in demands] or [self.typical_load])
