"""How long `tenor train` takes on 1,000 rows of CONVEX, and what the head then adds to each utterance."""

import csv
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tenor.models.encoder import Encoder
from tenor.models.heads.serving import Head, HeadState

from . import command_line
from .head_data import convex


def main() -> None:
    parser = command_line(__doc__)
    conversations, _ = convex(parser.parse_args().data)
    examples = [
        (number, e) for number, conversation in enumerate(conversations) for e in conversation.examples
    ][:1000]
    encoder = Encoder()
    with TemporaryDirectory() as name:
        table, out = Path(name, "data.csv"), Path(name, "head")
        with table.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["conversation", "speaker", "start", "end", "text", "label", "action"])
            writer.writerows(
                [n, e.row.speaker, e.row.start, e.row.end, e.row.text, ";".join(e.labels), e.action]
                for n, e in examples
            )
        began = time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("tenor"), "train", table, "--out", out],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"training: {time.perf_counter() - began:.0f} s, CPU {usage.ru_utime + usage.ru_stime:.0f} s")
        head = Head.load(out, encoder)

    state, spent_ms = HeadState(), []
    for row in (example.row for _, example in examples if example.row.text):
        vector = encoder.encode(row.text)
        began = time.thread_time()
        head.label(state, row, vector)
        spent_ms.append(1000 * (time.thread_time() - began))
    print(
        "CPU per utterance: median {:.2f} ms, 99th percentile {:.2f} ms".format(
            *np.percentile(spent_ms, [50, 99])
        )
    )
    print(f"state: {len(state.model_dump_json())} bytes")


if __name__ == "__main__":
    main()
