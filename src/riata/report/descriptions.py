"""What a fitted model is called, how it was set, and what it minimised."""

from collections import Counter

from riata.report.measures import is_repeat
from riata.report.numbers import figure
from riata.report.subjects import Summary
from riata.wording import counted

TITLES = {
    "auto": "Searched model",
    "elastic-net": "Elastic net",
    "lasso": "Lasso",
    "ridge": "Ridge",
    "ols": "Least squares",
    "knn": "Nearest neighbours",
    "tree": "Regression tree",
    "mean": "The mean",
}


def title(fit: Summary) -> str:
    if fit["model"] == "ols" and fit["loss"] != "squared":
        return "Unpenalised model"
    return TITLES["auto" if fit["plain"] else fit["model"]]


def has_shaped_terms(fit: Summary) -> bool:
    """Whether the model is read by its terms, and not by its weights."""
    kinds = {term["kind"] for term in fit["terms"] or ()}
    return bool(kinds and (fit["plain"] or kinds - {"linear", "levels"}))


def settings(fit: Summary) -> str:
    """Such as 'alpha 0.01, L1 ratio 0.5', or '3 curves, 1 pair'."""
    if is_repeat(fit):
        return "found nothing better"
    named = {
        "alpha": fit["alpha"] if fit["model"] != "ols" else None,
        "L1 ratio": fit["l1_ratio"] if fit["model"] == "elastic-net" else None,
        "relax": fit["relax"],
        "neighbours": fit["neighbors"],
        "depth": fit["max_depth"],
    }
    parts = [f"{name} {figure(value, 3)}" for name, value in named.items() if value is not None]
    if fit["plain"]:
        kinds = Counter(term["kind"] for term in fit["terms"])
        parts = [counted(kinds[kind], kind) for kind in ("curve", "pair") if kinds[kind]]
        parts = [*parts, *["words"] * bool(kinds["words"]), *["logarithm"] * fit["log_target"]]
        parts = parts or [counted(len(fit["terms"]), "term")]
    parts += ["adaptive"] * fit["adaptive"]
    if (loss := fit["loss"]) != "squared":
        parts += [f"{loss if loss in ('logistic', 'gamma') else loss.title()} loss"]
    return ", ".join(parts)


def objective(fit: Summary) -> str | None:
    """What a linear model minimised."""
    if not fit["coefficients"]:
        return None
    error = f"{'log y' if fit['log_target'] else 'y'} − b − Xw"
    mean = "logistic(b + Xw)" if fit["loss"] == "logistic" else "exp(b + Xw)"
    loss = {"squared": f"({error})²", "huber": f"Huber({error})"}.get(
        fit["loss"], f"deviance(y, {'exposure × ' * bool(fit.get('exposure'))}{mean})"
    )
    if fit["model"] == "ridge":
        return f"sum of {loss} + alpha × sum of w²"
    penalty = {
        "ols": "",
        "lasso": " + alpha × sum of |w|",
        "elastic-net": " + alpha × sum of (ratio × |w| + (1 − ratio) × w² / 2)",
    }.get(fit["model"], "")
    return f"mean of {loss}{' / 2' * (fit['loss'] != 'huber')}{penalty}"
