"""The `tenor` command."""

import importlib
import logging
import os
import sys
from io import TextIOWrapper

import typer
from pydantic import ValidationError

from ..errors import USER_ERRORS
from ..inputs import first_problem

# Each command is the function of its name in the module of its name.
COMMANDS = ["demo", "analyze", "listen", "serve", "worker", "send", "tail", "train", "evaluate"]


def main() -> None:
    """Run the command line. Whatever the user can put right ends in one line on stderr."""
    # Tenor runs one thread per job. Left alone, each maths library starts a spinning thread per core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # on Windows, a pipe or a file gets a narrow code page
    logging.basicConfig(format="tenor: %(message)s")
    logging.getLogger("tenor").setLevel(logging.INFO)
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(
        description="Say, live, what each remark does, how sure the speaker is and when the topic changes."
    )(lambda: None)
    # Importing only the command that was asked for keeps the others' libraries out of its start-up time.
    for name in [name for name in COMMANDS if sys.argv[1:2] == [name]] or COMMANDS:
        app.command(name)(getattr(importlib.import_module(f".{name}", __name__), name))
    try:
        app(prog_name="tenor")
    except ValidationError as error:
        sys.exit(f"tenor: {first_problem(error)}")
    except (*USER_ERRORS, OSError) as error:
        sys.exit(f"tenor: {error}")
