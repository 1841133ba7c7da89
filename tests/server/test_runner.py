"""The runner's fairness and admission, on stand-in meetings and a clock that the test sets."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from tenor.stream.admission import LATE_S, PLACE_S, Admission, BusyError
from tenor.stream.runner import QUEUE, LaneClosedError, Runner


class Talker:
    """As much of a meeting as the runner sees. It is always speaking, and its previews wait for `release`."""

    def __init__(self, name):
        self.id = name
        self.track = SimpleNamespace(received=0, now_s=0.0, final_s=0.0, speaking_since=0.0)
        self.tracks = {None: self.track}
        self.release = threading.Event()
        self.asked = 0

    @property
    def now_s(self):
        return self.track.now_s

    def hear(self, seconds=0.1):
        self.track.received += 1
        self.track.now_s += seconds

    def previews(self):
        self.asked += 1
        return [
            SimpleNamespace(
                track=None, start=self.track.final_s, compute=lambda: self.release.wait(60) and self.id
            )
        ]


def with_runner(threads):
    def wrap(test):
        async def main():
            runner = Runner(threads)
            try:
                await asyncio.wait_for(test(runner), 60)
            finally:
                await runner.close()

        return lambda: asyncio.run(main())

    return wrap


async def eventually(condition):
    while not condition():
        await asyncio.sleep(0.005)


async def blocked(lane):
    """Occupy a thread until the event that this gives is set."""
    began, release = threading.Event(), threading.Event()
    await lane.submit(lambda _: (began.set(), release.wait(60)))
    await eventually(began.is_set)
    return release


@with_runner(threads=1)
async def test_the_oldest_input_goes_first_and_recordings_go_last(runner):
    first, second, recording = (runner.open(Talker(name)) for name in "abr")
    await recording.call(lambda meeting: meeting.hear(20))
    release, order = await blocked(runner.open(Talker("x"))), []
    calls = []
    for lane in (recording, first, first, second, first, recording):
        calls.append(await lane.submit(lambda meeting: order.append(meeting.id)))
        await asyncio.sleep(0.02)  # for a clock that ticks coarsely
    release.set()
    await asyncio.gather(*calls)
    assert "".join(order) == "aabarr"


@with_runner(threads=2)
async def test_recordings_leave_a_thread_to_those_who_speak_now(runner):
    live, *recordings = (runner.open(Talker(name)) for name in "lrs")
    for lane in recordings:
        await lane.call(lambda meeting: meeting.hear(20))
    await live.call(Talker.hear)
    release = await blocked(recordings[0])
    waiting = await recordings[1].submit(Talker.hear)
    await live.call(Talker.hear)
    assert not waiting.done()
    release.set()
    await waiting


@with_runner(threads=1)
async def test_a_final_never_waits_for_a_preview_and_an_overtaken_preview_is_dropped(runner):
    shown = []
    lane = runner.open(talker := Talker("a"), shown.append)
    await lane.call(Talker.hear)
    await eventually(lambda: talker.asked)
    await lane.call(lambda meeting: vars(meeting.track).update(final_s=0.1, speaking_since=None))
    talker.release.set()
    await eventually(lambda: runner.previews_dropped)
    assert not shown


@with_runner(threads=1)
async def test_meetings_take_turns_at_previews(runner):
    shown = []
    lanes = [runner.open(Talker(name), shown.append) for name in "abc"]
    for lane in [*lanes, *lanes]:
        await lane.call(Talker.hear)
    for lane in lanes:
        lane.meeting.release.set()
    await eventually(lambda: len(shown) == 4)
    assert "".join(shown) == "abca"


@with_runner(threads=2)
async def test_previews_stop_before_anyone_is_refused(runner):
    lanes = [runner.open(Talker(str(n))) for n in range(20)]
    for lane in lanes:
        runner.admission.admit(lane.demand)
    lanes[0].show = print
    await lanes[0].call(lambda meeting: meeting.hear(1))
    await lanes[0].call(Talker.hear)
    assert (lanes[0].meeting.asked, runner.previews_dropped) == (0, 1)


@with_runner(threads=1)
async def test_a_full_queue_holds_its_sender_back_and_closing_releases_everyone(runner):
    lane = runner.open(Talker("a"))
    release = await blocked(lane)
    queued = [await lane.submit(Talker.hear) for _ in range(QUEUE - 1)]
    held = asyncio.create_task(lane.submit(Talker.hear))
    assert not (await asyncio.wait([held], timeout=0.05))[0]
    lane.close()
    release.set()
    outcomes = await asyncio.gather(held, *queued, return_exceptions=True)
    assert {type(outcome) for outcome in outcomes} == {LaneClosedError}


@with_runner(threads=1)
async def test_a_failed_call_does_not_stop_its_meeting(runner):
    lane = runner.open(Talker("a"))
    with pytest.raises(ZeroDivisionError):
        await lane.call(lambda _: 1 / 0)
    assert await lane.call(lambda meeting: meeting.id) == "a"


class Machine:
    """Two cores, and meetings that speak a second at a time."""

    def __init__(self):
        self.now = 0.0
        self.admission = Admission(2, clock=lambda: self.now)
        self.meetings = []

    def fill(self, most=100):
        """Let meetings in until one is refused, and give how many there are."""
        try:
            while len(self.meetings) < most:
                self.now += 0.001
                self.admission.admit(demand := self.admission.demand())
                self.meetings.append(demand)
        except BusyError:
            pass
        return len(self.meetings)

    def talk(self, seconds, cost, lag_s=0.0):
        for _ in range(seconds):
            self.now += 1
            for demand in list(self.meetings):
                self.admission.record(demand, 1, self.now - cost - lag_s, cost, more=lag_s > 1)
                try:
                    self.admission.keep(demand)
                except BusyError:
                    self.admission.release(demand)
                    self.meetings.remove(demand)


@pytest.mark.parametrize(
    ("rehearsed", "cost", "at_first", "in_the_end"),
    [(0.07, 0.07, 22, 22), (0.07, 0.15, 22, 10), (0.14, 0.075, 11, 21), (0.07, 0.001, 22, 45)],
    ids=["as rehearsed", "dearer", "rehearsed at a slow moment", "silent"],
)
def test_admission_follows_the_measured_cost(rehearsed, cost, at_first, in_the_end):
    machine = Machine()
    machine.admission.rehearsed_load = rehearsed
    assert machine.fill() == at_first
    del machine.meetings[4:]
    machine.talk(1000, cost)
    assert machine.fill() == in_the_end


def test_a_busy_moment_neither_refuses_nor_drops_the_first_meetings():
    machine = Machine()
    for count in (1, 2, 3, 4):
        assert machine.fill(count) == count
        machine.talk(10, cost=3, lag_s=20)
    assert machine.fill() == 4


def test_when_the_machine_falls_behind_the_newest_go_one_by_one(caplog):
    machine = Machine()
    machine.fill(10)
    oldest = machine.meetings[:7]
    machine.talk(3, 0.05, lag_s=1.5 * LATE_S)
    assert machine.fill() == 10
    machine.talk(3, 0.05, lag_s=2.5 * LATE_S)
    assert machine.meetings == oldest and "overloaded" in caplog.text
    machine.talk(5, 0.05)
    assert machine.meetings == oldest and machine.fill() > 10


def test_a_lasting_overload_is_shed_before_the_wait_grows_long():
    machine = Machine()
    machine.fill(20)
    machine.talk(60, 0.1)
    assert len(machine.meetings) == 20  # they need all of both cores, but nobody waits
    machine.talk(10, 0.1, lag_s=1.2 * LATE_S)
    assert len(machine.meetings) == 16


def test_a_meeting_that_catches_up_is_not_taken_for_a_recording():
    machine = Machine()
    live, recording, machine.now = machine.admission.demand(), machine.admission.demand(), 20
    for second in range(20):
        machine.admission.record(live, 1, arrived_at=second, spent_s=0.01, more=True)
        machine.admission.record(recording, 1, arrived_at=0, spent_s=0.01, more=True)
    assert (live.bulk, recording.bulk) == (False, True)


def test_a_place_is_kept_for_a_reconnection_but_not_for_long():
    machine = Machine()
    machine.fill()
    machine.admission.release(away := machine.meetings.pop())
    machine.fill()
    machine.admission.admit(away)
    machine.talk(round(PLACE_S), 0.07)
    with pytest.raises(BusyError, match="full"):
        machine.admission.admit(away)
