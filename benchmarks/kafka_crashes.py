"""Four meetings on Kafka while workers are killed, against `tenor analyze --json` on the same sound.

Each round sends every meeting's next stretch, and kills a worker at a random moment while it is analysed.
On the way a worker joins and leaves, one is frozen until another has taken over, the broker restarts, and the
producers send old audio again.
"""

import json
import random
import signal
import tempfile
import time
import wave
from pathlib import Path

import numpy as np

from tenor.audio.decoding import Recording
from tenor.stream.kafka.client import Producer
from tests.on_kafka.rig import Broker, Rig, meeting_on

from . import command_line

STRETCH_S = 6
RECORDINGS = [
    "ami/ES2002a_0120.flac",
    "interviews/CAR0001.mp3",
    "interviews/CAR0003.mp3",
    "interviews/MSK0001.mp3",
]


def excerpt(source: Path, seconds: float, copy: Path) -> tuple[np.ndarray, int]:
    """A recording's opening, and a copy of it as a file."""
    with Recording(source) as recording, wave.open(str(copy), "wb") as file:
        rate = recording.sample_rate
        samples = np.concatenate(list(recording.pcm16()))[: round(seconds * rate)]
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return samples, rate


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    chance = random.Random(args.seed)
    folder = Path(tempfile.mkdtemp(prefix="tenor-crashes-"))
    print(f"Logs are in {folder}")
    meetings = [
        meeting_on(n, len(RECORDINGS), "meeting") for n in range(len(RECORDINGS))
    ]  # every kill hits some
    sounds = {
        meeting: excerpt(args.data / "audio" / name, args.kills * STRETCH_S, folder / f"{meeting}.wav")
        for meeting, name in zip(meetings, RECORDINGS, strict=True)
    }
    takeovers_s: list[float] = []
    with Broker(folder) as broker, Rig(broker.address, folder, len(meetings)) as rig:

        def send(number: int) -> None:
            for meeting, (samples, rate) in sounds.items():
                start = chance.choice([number, number, chance.randint(0, number)]) * STRETCH_S * rate
                with Producer(rig.cluster, meeting) as producer:
                    producer.feed(samples[start : (number + 1) * STRETCH_S * rate], rate, position=start)
                    if number == args.kills - 1:
                        producer.finish()

        workers = [rig.worker("--threads", 1), rig.worker("--threads", 1)]
        for number in range(args.kills):
            victim = rig.ready(workers.pop(chance.randrange(len(workers))))
            rig.ready(workers[0])
            send(number)
            time.sleep(chance.uniform(0, 1.5))
            victim.kill()
            killed_at = time.time()
            if chance.random() < 0.6:
                takeovers_s.append(rig.synced(*meetings) - killed_at)
                print(f"kill {number + 1}: caught up after {takeovers_s[-1]:.1f} s", flush=True)
            else:  # a replacement joins during the takeover, and the next kill comes while they catch up
                print(f"kill {number + 1}", flush=True)
            workers.append(rig.worker("--threads", 1))
            if number == args.kills // 3:
                visitor = rig.ready(rig.worker("--threads", 1))
                visitor.terminate()
                assert visitor.wait() == 0, visitor.log.read_text()
            if number == args.kills // 2:
                frozen = rig.ready(workers[0])
                rig.ready(workers[1])
                frozen.send_signal(signal.SIGSTOP)
                send(number + 1)
                rig.synced(*meetings)
                frozen.send_signal(signal.SIGCONT)  # it wakes with meetings that are no longer its own
            if number == 2 * args.kills // 3:
                rig.ready(workers[1])  # one that is just starting would give up, as it should
                broker.restart()

        for meeting in sounds:
            events = rig.events(meeting)  # checks for gaps in seq, and that repeats are exact
            analysed = rig.run("analyze", folder / f"{meeting}.wav", "--json").stdout.splitlines()
            assert events == list(map(json.loads, analysed)), f"{meeting} differs from tenor analyze"
            repeats = len(rig.records("events", meeting)) - len(events)
            print(f"{meeting}: {len(events)} events equal to tenor analyze, and {repeats} exact repeats")
        print(
            f"From a kill until the other worker had caught up: median {np.median(takeovers_s):.1f} s, "
            f"longest {max(takeovers_s):.1f} s, of {len(takeovers_s)}"
        )
        assert rig.values("rejects") == []
        assert all(worker.poll() is None for worker in workers), "a worker ended by itself"


if __name__ == "__main__":
    main()
