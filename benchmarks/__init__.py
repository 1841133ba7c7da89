"""Accuracy, cost and delay. Run each as `python -m benchmarks.NAME`."""

import os
from argparse import ArgumentParser
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does, and before NumPy is imported

DATA = Path(__file__).parents[2] / "shared" / "data"


def command_line(description: str | None) -> ArgumentParser:
    """A benchmark's options, beginning with the one that they all take."""
    parser = ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of recordings and corpora")
    return parser
