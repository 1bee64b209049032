"""What `riata verify` and `riata generate` print: answers to check a fit against."""

from riata.report.descriptions import title
from riata.report.numbers import figure
from riata.report.screen import Cell, Screen, Span
from riata.report.subjects import Summary
from riata.report.terminal.lines import heading, how_fitted
from riata.report.terminal.weights import BIAS, listed_weights, number_column
from riata.wording import counted


def show_verification(screen: Screen, result: Summary) -> None:
    ours, theirs, fit = result["riata"], result["scikit-learn"], result["fit"]
    heading(screen, f"{title(fit)} for {fit['target']}, solved twice", fit)
    screen.paragraph(how_fitted(fit))
    either = {
        name: value or theirs["coefficients"][name] for name, value in ours["coefficients"].items()
    }
    names = listed_weights(either, fit["importance"])
    pairs = [(BIAS, ours["intercept"], theirs["intercept"])]
    pairs += [(name, ours["coefficients"][name], theirs["coefficients"][name]) for name in names]
    pairs += [("MSE", ours["mse"], theirs["mse"])]
    pairs += [("Objective", ours["objective"], theirs["objective"])]
    left = number_column((a for _, a, _ in pairs), 10)
    right = number_column((b for _, _, b in pairs), 10)
    rows: list[list[Cell]] = [
        [name, *texts, Span(figure(a - b, 2), "dim")]
        for (name, a, b), *texts in zip(pairs, left, right, strict=True)
    ]
    if hidden := len(ours["coefficients"]) - len(names):
        rows.insert(-2, [Span(f"and {hidden:,} more", "dim"), "", "", ""])
    rows.insert(-2, [""] * 4)
    screen.line()
    screen.grid(["", "riata", "scikit-learn", "difference"], rows)
    screen.line()
    screen.paragraph(f"The distance between the weights is {figure(result['distance'], 2)}.")
    screen.paragraph(result["verdict"], "bold green" if result["agrees"] else "bold red")


def show_generated(screen: Screen, rows: int, intercept: float, weights: dict[str, float]) -> None:
    """The answer that a fit to synthetic data should find."""
    kept = {name: value for name, value in weights.items() if value}
    screen.line(Span(f"{counted(rows, 'row')}, {counted(len(weights), 'feature')}", "bold"))
    screen.paragraph(f"True bias: {intercept:.15g}")
    listed = ", ".join(f"{name}={value:.15g}" for name, value in kept.items())
    rest = "; the rest are 0" * (len(kept) < len(weights))
    screen.paragraph(f"True weights: {listed + rest if kept else 'all 0'}")
