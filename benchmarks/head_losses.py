"""The AUC paper's experiments on CIMA and AMI: few training rows, and shifted shares of a positive class.

As in the paper, these take the class with the highest raw score. The last table follows `tenor train`,
with its calibration, on training data alone; it chooses the default loss.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from matplotlib.figure import Figure
from scipy import stats
from sklearn.metrics import cohen_kappa_score, f1_score

from tenor.models.heads.card import Loss
from tenor.models.heads.examples import Conversation, Example, scheme_of
from tenor.models.heads.fitting import fit, logits_of
from tenor.models.heads.steps import Indexes, Steps, steps_of
from tenor.models.heads.validation import cross_validate, folds_of
from tenor.models.training.corpora import read_corpora

from . import command_line
from .head_data import cached_encoder, cima, is_cima_test

LOSSES = get_args(Loss)
SIZES = (25, 50, 100, 200, 400, 800)
PERCENTS = (1, 5, 10, 20, 40, 60, 80)
EXPERIMENTS = {"few rows": SIZES, "training shifted": PERCENTS, "both shifted": PERCENTS}
AMI_ROWS = 250  # from the start of each meeting

Results = dict[tuple[str, str, str, int], list[tuple[float, float]]]  # by corpus, experiment, loss and size


@dataclass
class Corpus:
    name: str
    classes: tuple[str, ...]
    steps: Steps
    pool: Indexes
    test: Indexes
    positive: str


def corpus(name: str, train: list[Conversation], test: list[Conversation], positive: str) -> Corpus:
    scheme = scheme_of(train + test)
    steps = steps_of(train + test, scheme, cached_encoder())
    single = np.flatnonzero(steps.labels.sum(1) == 1)  # the paper's task has one label a row
    in_pool = single < sum(len(conversation.examples) for conversation in train)
    return Corpus(name, scheme.classes, steps, single[in_pool], single[~in_pool], positive)


def corpora(data: Path, ami: Path, icsi: Path) -> list[Corpus]:
    lessons = cima(data)
    meetings: dict[str, list[Conversation]] = {"dev": [], "test": []}
    for meeting in read_corpora(ami, icsi, ["dev", "test"]):
        if meeting.source == "ami" and meeting.name.endswith("b"):
            lines = [line for line in meeting.lines[:AMI_ROWS] if line.row.text]
            # The act "be negative" occurs once in these rows, so it stays as context.
            examples = [Example(line.row, () if "be.neg" in line.tags else line.tags[:1]) for line in lines]
            meetings[meeting.split].append(Conversation(meeting.name, examples))
    return [
        corpus(
            "CIMA",
            [c for c in lessons if not is_cima_test(c)],
            [*filter(is_cima_test, lessons)],
            "confirmation",
        ),
        corpus("AMI", meetings["dev"], meetings["test"], "ass"),
    ]


def draw(
    rng: np.random.Generator, among: Indexes, is_positive: np.ndarray, count: int, percent: int
) -> Indexes:
    positives = max(1, round(count * percent / 100))
    sides = (among[is_positive[among]], positives), (among[~is_positive[among]], count - positives)
    return np.concatenate([rng.choice(side, n, replace=n > len(side)) for side, n in sides])


def run(corpus: Corpus, seed: int, results: Results) -> None:
    rng = np.random.default_rng(seed)
    is_positive = corpus.steps.labels[:, corpus.classes.index(corpus.positive)] > 0
    binary = replace(corpus.steps, labels=np.eye(2, dtype=np.float32)[is_positive.astype(int)])
    trials = [
        (corpus.steps, n, rng.choice(corpus.pool, n, replace=False), {"few rows": corpus.test}) for n in SIZES
    ]
    for percent in PERCENTS:
        tests = {
            "training shifted": corpus.test,
            "both shifted": draw(rng, corpus.test, is_positive, 50, percent),
        }
        trials.append((binary, percent, draw(rng, corpus.pool, is_positive, 100, percent), tests))
    for steps, size, train, tests in trials:
        for loss in LOSSES:
            network = fit(steps, train, loss=loss, several=False, seed=seed)
            for experiment, test in tests.items():
                truth, chosen = steps.labels[test].argmax(1), logits_of(network, steps, test)[0].argmax(1)
                scores = f1_score(truth, chosen, average="macro"), cohen_kappa_score(truth, chosen)
                results[corpus.name, experiment, loss, size].append(scores)


def plot(results: Results, path: Path) -> None:
    figure = Figure((13, 8), layout="constrained")
    for row, (experiment, sizes) in zip(figure.subplots(3, 4), EXPERIMENTS.items(), strict=True):
        for axes, (name, metric) in zip(row, [(n, m) for n in ("CIMA", "AMI") for m in (0, 1)], strict=True):
            for shift, loss in enumerate(LOSSES):
                runs = np.array([results[name, experiment, loss, size] for size in sizes])[:, :, metric]
                margin = stats.t.ppf(0.975, runs.shape[1] - 1) * stats.sem(runs, axis=1)
                places = np.arange(len(sizes)) + (shift - 1) * 0.08
                axes.errorbar(places, runs.mean(1), margin, marker="os^"[shift], ms=4, capsize=2, label=loss)
            axes.set_xticks(range(len(sizes)), sizes)
            axes.set(title=f"{name}, {experiment}", ylabel=("macro-F1", "kappa")[metric])
            axes.set_xlabel("training rows" if sizes is SIZES else "% positive")
    figure.axes[0].legend()
    figure.savefig(path, dpi=80)


def as_trained(corpus: Corpus, rows: int, loss: Loss, seed: int) -> tuple[float, float, float]:
    """Mean F1, AUC and kappa from `tenor train`'s own cross-validation, on some rows of the pool."""
    labels = np.zeros_like(corpus.steps.labels)
    kept = np.random.default_rng(seed).choice(corpus.pool, rows, replace=False)
    labels[kept] = corpus.steps.labels[kept]
    steps = replace(corpus.steps, labels=labels)
    held, _ = cross_validate(steps, folds_of(steps)[0], loss=loss, several=False)
    return held.scores("", corpus.classes).overall()


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--ami", type=Path, required=True, help="the unpacked annotations")
    parser.add_argument("--icsi", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--plot", type=Path, default=Path("docs/images/head-losses.png"))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    results: Results = defaultdict(list)
    both = corpora(arguments.data, arguments.ami, arguments.icsi)
    for one in both:
        print(
            f"{one.name}: {len(one.classes)} classes, {len(one.pool)} rows to draw, {len(one.test)} to test"
        )
        for seed in range(arguments.seeds):
            run(one, seed, results)
    plot(results, arguments.plot)
    print("\nMean macro-F1 / kappa for", ", ".join(LOSSES))
    for name, experiment, size in dict.fromkeys((key[0], key[1], key[3]) for key in sorted(results)):
        means = [np.mean(results[name, experiment, loss, size], axis=0) for loss in LOSSES]
        print(f"| {name} | {experiment} | {size} |", *(f"{f1:.2f} / {kappa:.2f} |" for f1, kappa in means))
    print("\nAs `tenor train` scores them: F1 / AUC / kappa for", ", ".join(LOSSES))
    for one in both:
        for rows in (100, 400):
            means = [np.mean([as_trained(one, rows, loss, n) for n in range(5)], axis=0) for loss in LOSSES]
            figures = [" / ".join(f"{x:.3f}" for x in mean) for mean in means]
            print(f"| {one.name} | {rows} |", " | ".join(figures), "|", flush=True)


if __name__ == "__main__":
    main()
