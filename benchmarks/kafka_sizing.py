"""What one live meeting costs on Kafka: CPU in each process, and bytes on each topic.

Meetings of dense talk speak to a gateway in frames of 0.1 s. What the processes use at rest is taken off.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tenor.stream.kafka.topics import CONFIGS

from . import command_line
from .kafka_delay import WARM_UP_S, on_kafka, speak_all
from .live_talk import talk

REST_S = 5


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--meetings", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=150)
    parser.add_argument("--captions", action="store_true")
    args = parser.parse_args()
    talks = [talk(args.data, "dense", args.seconds, number) for number in range(args.meetings)]
    audio_s = sum(one.duration_s for one in talks)
    with (
        TemporaryDirectory() as folder,
        on_kafka(Path(folder), "--captions" if args.captions else "--no-captions") as (gateway, rig, ids),
    ):
        processes = {name: psutil.Process(pid) for name, pid in ids.items()}

        def cpu_s() -> dict[str, float]:
            return {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}

        speak_all(gateway, [talks[0].between(0, WARM_UP_S)])
        before = cpu_s()
        time.sleep(REST_S)
        rested, began = cpu_s(), time.time()
        speak_all(gateway, talks)
        after, took_s = cpu_s(), time.time() - began

        print(f"| process | cores at rest | CPU s per audio s | MB |\n{'|---' * 4}|")
        for name, process in processes.items():
            resting = (rested[name] - before[name]) / REST_S
            working = (after[name] - rested[name] - resting * took_s) / audio_s
            print(f"| {name} | {resting:.3f} | {working:.4f} | {process.memory_info().rss / 1e6:.0f} |")

        print(f"\n| topic | records per audio s | bytes per audio s | largest record |\n{'|---' * 4}|")
        for kind in CONFIGS:
            sizes = [
                record.serialized_key_size
                + record.serialized_value_size
                + max(record.serialized_header_size, 0)
                for record in rig.records(kind)
                if record.timestamp >= 1000 * began
            ]
            rates = f"{len(sizes) / audio_s:.2f} | {sum(sizes) / audio_s:.0f}"
            print(f"| {kind} | {rates} | {max(sizes, default=0)} |")


if __name__ == "__main__":
    main()
