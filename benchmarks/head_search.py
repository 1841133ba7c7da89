"""Speech acts and search actions on CONVEX: the paper's protocol, its ablation, and participants held out."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import torch

from tenor.models.heads.card import DEFAULT_LOSS
from tenor.models.heads.examples import Scheme, scheme_of
from tenor.models.heads.fitting import fit, logits_of
from tenor.models.heads.steps import Steps, steps_of
from tenor.models.heads.validation import cross_validate, folds_of

from . import command_line
from .head_data import cached_encoder, convex

CHANNELS = {
    "semantic": ["semantic"],
    "linguistic": ["wording", "form"],
    "metadata": ["history", "role", "timing", "given"],
}


def with_given(steps: Steps, records: list[dict[str, str]], scheme: Scheme) -> Steps:
    """Add what only the paper's protocol knows: true earlier acts, the system and the task's complexity."""
    given = []
    last = last_of_user = ""
    for record, window in zip(records, steps.windows, strict=True):
        if window[-2] < 0:
            last = last_of_user = ""
        acts = [act == name for act in (last, last_of_user) for name in scheme.classes]
        given.append([*acts, record["System_Number"] == "1", record["Search_Task"] != "Sickness"])
        last = record["Speech_Act"] or last
        last_of_user = last if record["Speaker"] == "User" else last_of_user
    inputs = np.hstack([steps.inputs, np.array(given, np.float32)])
    return replace(steps, inputs=inputs, sizes=steps.sizes | {"given": len(given[0])})


def only(steps: Steps, channels: tuple[str, ...]) -> Steps:
    names = [name for channel in channels for name in CHANNELS[channel]]
    inputs = np.hstack([steps.inputs[:, steps.columns(name)] for name in names])
    return replace(steps, inputs=inputs, sizes={name: steps.sizes[name] for name in names})


def random_split(steps: Steps, records: list[dict[str, str]], seed: int) -> tuple[float, float, float]:
    """Accuracy on a random fifth of the acts and of the actions, and of looking up the previous action."""
    rng = np.random.default_rng(seed)
    acts, actions = np.flatnonzero(steps.is_utterance), np.flatnonzero(steps.steps_to_action == 1)
    test_acts, test_actions = (rng.choice(at, round(len(at) / 5), replace=False) for at in (acts, actions))
    every = np.arange(len(steps.labels))
    labels, next_action = steps.labels.copy(), steps.next_action.copy()
    labels[test_acts] = 0
    next_action[np.isin(every + steps.steps_to_action, test_actions + 1)] = 0
    seen = replace(steps, labels=labels, next_action=next_action)
    of_acts, of_actions = logits_of(
        fit(seen, every, loss=DEFAULT_LOSS, several=False, seed=seed), steps, every
    )

    previous, last = [], ""
    for record, window in zip(records, steps.windows, strict=True):
        last = record["Search_Action"] or (last if window[-2] >= 0 else "")
        previous.append(last)
    lookup = {
        name: next_action[actions][np.array(previous)[actions] == name].sum(0).argmax()
        for name in set(previous)
    }
    return (
        steps.labels[test_acts, of_acts[test_acts].argmax(1)].mean(),
        steps.next_action[test_actions, of_actions[test_actions].argmax(1)].mean(),
        steps.next_action[test_actions, [lookup[previous[at]] for at in test_actions]].mean(),
    )


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--splits", type=int, default=30)
    parser.add_argument("--ablation-splits", type=int, default=10)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    conversations, records = convex(arguments.data)
    scheme = scheme_of(conversations)
    live = steps_of(conversations, scheme, cached_encoder())
    paper = with_given(live, records, scheme)

    print(
        "| channels | splits | speech acts | search actions | previous action alone |\n|---|--:|--:|--:|--:|"
    )
    for channels in (chosen for count in (3, 2, 1) for chosen in combinations(CHANNELS, count)):
        splits = arguments.splits if len(channels) == 3 else arguments.ablation_splits
        if splits:
            steps = only(paper, channels)
            medians = np.median([random_split(steps, records, seed) for seed in range(splits)], axis=0)
            print(
                f"| {' + '.join(channels)} | {splits} |", *(f"{100 * x:.1f} |" for x in medians), flush=True
            )

    print("\nParticipants held out, with only what is known live:\n")
    labels, actions = cross_validate(live, folds_of(live)[0], loss=DEFAULT_LOSS, several=False)
    print(labels.scores("Speech acts", scheme.classes).markdown())
    print(actions.scores("Next action", scheme.actions).markdown())


if __name__ == "__main__":
    main()
