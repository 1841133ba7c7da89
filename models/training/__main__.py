"""`python -m tenor.models.training`: train the discourse model from the corpora as they are published."""

import logging
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from ..encoder import Encoder
from ..errors import ModelError
from .ablations import ablate
from .recipe import encoded, labelled_talk, train


def main(
    ami: Annotated[Path, typer.Option(description="AMI's unpacked annotations.", exists=True)],
    icsi: Annotated[Path, typer.Option(description="ICSI's unpacked annotations.", exists=True)],
    out: Annotated[Path, typer.Option(description="The folder for the weights.")],
    ablations: Annotated[
        bool, typer.Option(description="Only print the papers' ablations, on the encoder in --out.")
    ] = False,
) -> None:
    """Train the weights behind Tenor's built-in labels. No test meeting is read."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("tenor").setLevel(logging.INFO)
    out.mkdir(parents=True, exist_ok=True)
    try:
        dialogues = labelled_talk(ami, icsi)
    except ModelError as error:
        raise SystemExit(str(error)) from error
    if ablations:
        print(ablate(*encoded(dialogues, cache(Encoder(out).read))).markdown())
    else:
        train(dialogues, out)


typer.run(main)
