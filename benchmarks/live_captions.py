"""One stream's caption delay, word errors and CPU, on ordinary and dense talk, beside WhisperLiveKit.

The peer gets the same base.en weights and the best of three tunings. Install it in an environment of its own
(`pip install whisperlivekit==0.2.26 safetensors`), and give the path of its `wlk` command as --peer.
"""

import asyncio
import os
import shutil
import socket
import subprocess
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tenor.audio.whisper import locate
from tenor.audio.whisper_convert import fetch
from tests.server.running import served, until

from . import command_line
from .live_race import HEADER, measure
from .live_talk import RATE, Talk, talk


@contextmanager
def peer(command: Path, folder: Path, warm_up: Talk) -> Iterator[tuple[str, psutil.Process]]:
    with wave.open(str(folder / "warm-up.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(warm_up.samples.tobytes())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # It takes the model's name from the folder's, and without ".en" it decodes with the wrong tokens.
    weights = shutil.copytree(fetch("openai/whisper-base.en"), folder / "base.en", copy_function=os.symlink)
    options = {
        "host": "127.0.0.1",
        "port": port,
        "model": "base.en",
        "lan": "en",
        "backend": "faster-whisper",
        "encoder-model-path": locate("base.en"),
        "decoder-model-path": weights,
        "warmup-file": folder / "warm-up.wav",
        "asr-coalesce-min-s": 1,
    }
    arguments = [command, "serve", "--pcm-input", *(f"--{name}={value}" for name, value in options.items())]
    threads, log = {"OMP_NUM_THREADS": str(os.cpu_count())}, folder / "peer.txt"
    with (
        log.open("w") as output,
        psutil.Popen(arguments, env=os.environ | threads, stdout=output, stderr=subprocess.STDOUT) as process,
    ):
        try:
            until(lambda: process.poll() is not None or "Uvicorn running" in log.read_text())
            assert process.poll() is None, log.read_text()
            yield f"ws://127.0.0.1:{port}", process
        finally:
            process.kill()


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--peer", type=Path)
    args = parser.parse_args()
    talks = {kind: talk(args.data, kind, args.seconds) for kind in ("ordinary", "dense")}

    def rows(name: str, address: str, process: psutil.Process) -> None:
        for kind, spoken in talks.items():
            _, cells = asyncio.run(measure(address, process, [spoken]))
            pace = 60 * len(spoken.words) / spoken.duration_s
            print(f"| {name} | {kind}, {pace:.0f} words a minute | {cells} |", flush=True)

    print(f"| server | talk | {HEADER} |\n{'|---' * 7}|")
    with TemporaryDirectory() as folder:
        with served(Path(folder)) as server:
            rows("Tenor", server.ws, server.process)
        if args.peer:
            with peer(args.peer, Path(folder), talk(args.data, "ordinary", 5, number=5)) as started:
                rows("WhisperLiveKit", *started)


if __name__ == "__main__":
    main()
