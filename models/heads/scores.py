"""How well a head did, beside always answering with the commonest class."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import cohen_kappa_score, f1_score, roc_auc_score

from .channels import Floats

Marks = NDArray[np.bool_]  # rows by classes


@dataclass(frozen=True)
class Scores:
    """Probabilities and the truth, both as rows by classes. Means are over the classes that have examples."""

    title: str
    classes: tuple[str, ...]
    probabilities: Floats
    truth: Marks
    several: bool = False
    folds: NDArray[np.int64] | None = None  # which head gave each row's probabilities, if several did

    @property
    def chosen(self) -> Marks:
        """The likeliest class and, where a row may have several, every other that is more likely than not."""
        best = np.eye(len(self.classes), dtype=bool)[self.probabilities.argmax(1)]
        return best | (self.several & (self.probabilities > 0.5))

    @property
    def majority(self) -> "Scores":
        always = np.zeros_like(self.probabilities)
        always[:, self.truth.sum(0).argmax()] = 1
        return replace(self, probabilities=always)

    @property
    def accuracy(self) -> float:
        """The share of rows whose likeliest class is one of their labels."""
        return float(self.truth[np.arange(len(self.truth)), self.probabilities.argmax(1)].mean())

    def of_class(self, at: int) -> tuple[float, float, float]:
        """F1, AUC and Cohen's kappa of one class against the rest; NaN if it has no rows or no rest."""
        truth, chosen = self.truth[:, at], self.chosen[:, at]
        if truth.all() or not truth.any():
            return (float(f1_score(truth, chosen)) if truth.any() else np.nan), np.nan, np.nan
        return float(f1_score(truth, chosen)), self._auc(at), float(cohen_kappa_score(truth, chosen))

    def _auc(self, at: int) -> float:
        """Over pairs of rows in one fold. A fold that holds much of a class had little of it to learn from,
        and scores it low throughout."""
        folds = np.zeros(len(self.truth), np.int64) if self.folds is None else self.folds
        in_order = pairs = 0.0
        for fold in np.unique(folds):
            truth = self.truth[folds == fold, at]
            if count := int(truth.sum() * (~truth).sum()):
                in_order += count * float(roc_auc_score(truth, self.probabilities[folds == fold, at]))
                pairs += count
        return in_order / pairs if pairs else np.nan

    def overall(self) -> tuple[float, float, float]:
        """Mean F1 and AUC, and kappa: over all classes at once, or their mean where rows have several."""
        with warnings.catch_warnings(action="ignore"):  # one class has no AUC or kappa, so NaN is right
            f1, auc, kappa = np.nanmean([self.of_class(at) for at in range(len(self.classes))], axis=0)
            if not self.several:
                kappa = cohen_kappa_score(self.truth.argmax(1), self.probabilities.argmax(1))
        return float(f1), float(auc), float(kappa)

    def markdown(self) -> str:
        def line(name: str, rows: int, figures: tuple[float, ...]) -> str:
            cells = [name, str(rows), *("-" if np.isnan(x) else f"{x:z.2f}" for x in figures)]
            return f"| {' | '.join(cells)} |"

        names = [
            "".join(c if c.isalnum() or c == " " or not c.isascii() else f"\\{c}" for c in name)
            for name in self.classes
        ]
        return "\n".join(
            [
                f"## {self.title}\n",
                "| class | rows | F1 | AUC | kappa |\n|---|--:|--:|--:|--:|",
                *(line(name, self.truth[:, at].sum(), self.of_class(at)) for at, name in enumerate(names)),
                line("**all classes**", len(self.truth), self.overall()),
                line("majority baseline", len(self.truth), self.majority.overall()),
                f"\nAccuracy {self.accuracy:.1%}; majority baseline {self.majority.accuracy:.1%}.\n",
            ]
        )

    def confusion(self) -> NDArray[np.int64]:
        """True classes by chosen ones. A label that was missed counts under the row's likeliest class."""
        rows, true = np.nonzero(self.truth)
        counts = np.zeros((len(self.classes),) * 2, np.int64)
        predicted = np.where(self.chosen[rows, true], true, self.probabilities.argmax(1)[rows])
        np.add.at(counts, (true, predicted), 1)
        return counts


def plot_confusion(results: list[Scores], path: Path) -> None:
    """Draw each confusion matrix, shaded by the share of the true class."""
    side = min(3 + 0.4 * max(len(scores.classes) for scores in results), 20)
    figure = Figure((side * len(results), side), layout="constrained")
    for axes, scores in zip(figure.subplots(1, len(results), squeeze=False)[0], results, strict=True):
        counts = scores.confusion()
        shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        names = [name[:24] for name in scores.classes]
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right", parse_math=False)
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.set(xlabel="predicted", ylabel="true")
        axes.set_title(
            f"{scores.title}\naccuracy {scores.accuracy:.0%}, majority {scores.majority.accuracy:.0%}",
            size=10,
        )
        for true, chosen in zip(*np.nonzero(counts), strict=True):
            colour = "white" if shares[true, chosen] > 0.5 else "black"
            place = float(chosen), float(true)
            axes.text(*place, str(counts[true, chosen]), ha="center", va="center", color=colour, size=8)
    with warnings.catch_warnings(action="ignore"):  # a class's name may have letters that the font lacks
        figure.savefig(path, dpi=120, format="png")
