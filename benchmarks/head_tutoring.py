"""The shipped `tutoring` head on held-out CIMA exercises and on MathDial. `--train` makes it again first."""

from dataclasses import replace

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from tenor.models.encoder import Encoder
from tenor.models.heads.evaluation import evaluate_head, replay
from tenor.models.heads.examples import Conversation
from tenor.models.heads.serving import SHIPPED, Head
from tenor.models.heads.training import train_head

from . import command_line
from .head_data import cached_encoder, cima, is_cima_test, mathdial

# The schemes differ. These pairs follow from their definitions, and were fixed before any score was seen.
NEAREST = {
    "telling": ["hint", "correction"],
    "probing": ["question"],
    "focus": ["question"],
    "generic": ["confirmation", "other"],
}


def renamed(lesson: Conversation) -> Conversation:
    """The lesson with speakers whose names do not say who is the tutor."""
    examples = [replace(e, row=replace(e.row, speaker=e.row.speaker[0])) for e in lesson.examples]
    return replace(lesson, examples=examples)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--train", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    encoder, encode, lessons = Encoder(), cached_encoder(), cima(arguments.data)
    if arguments.train:
        train_head([lesson for lesson in lessons if not is_cima_test(lesson)], SHIPPED / "tutoring", encoder)
    head = Head.load(SHIPPED / "tutoring", encoder)
    held_out = [*filter(is_cima_test, lessons)]
    for title, conversations in (("CIMA", held_out), ("CIMA, other names", [*map(renamed, held_out)])):
        print(replace(evaluate_head(head, conversations, encode)[0], title=title).markdown())

    moves = [
        (example.labels[0], said[head.name])
        for dialogue in mathdial(arguments.data)
        for example, said in replay(head, dialogue, encode)
        if example.labels
    ]
    shown = ["question", "hint", "correction", "confirmation"]
    print(
        "## MathDial\n\n| move | turns | nearest classes | AUC |",
        " | ".join(f"% {name}" for name in shown),
        "|",
    )
    for move, nearest in NEAREST.items():
        is_move = np.array([name == move for name, _ in moves])
        auc = roc_auc_score(is_move, [max(label.scores[name] for name in nearest) for _, label in moves])
        chosen = np.array([label.label for _, label in moves])[is_move]
        shares = " | ".join(f"{100 * np.mean(chosen == name):.0f}" for name in shown)
        print(f"| {move} | {is_move.sum()} | {', '.join(nearest)} | {auc:.2f} | {shares} |")


if __name__ == "__main__":
    main()
