"""The shape of a model's summary, so that a damaged one is refused before it is shown."""

from typing import Any

from riata.json_checks import is_number, require
from riata.options.model_kinds import MODEL_KINDS

# A dict lists the keys that must be there; {str: x} is any mapping; [x] is a list; a tuple offers
# alternatives, of which ... lets a key be absent. float takes any finite number, and _SIZE any
# that is not negative.
_SIZE = object()
_MAYBE = (float, None)
# Format 1 had none of these, and only a target with two labels has the last three.
_OF_A_LOSS = {
    **dict.fromkeys(["deviance", "baseline_deviance", "log_loss", "accuracy"], (_SIZE, ...)),
    **dict.fromkeys(["d2", "deviance_se", "auc"], (float, None, ...)),
}
_ERRORS = dict.fromkeys(["rss", "mse", "rmse", "mae"], _SIZE) | {"r2": _MAYBE} | _OF_A_LOSS
_FOLD = {"mse": _SIZE, "r2": _MAYBE, "rows": int} | _OF_A_LOSS
_TERM = {"name": str, "estimate": float, "se": _MAYBE, "t": _MAYBE, "p": _MAYBE}
_ALPHA = {"alpha": float} | dict.fromkeys(["l1_ratio", "train_rss", "test_rss", "cv_mse"], _MAYBE)
_NUMBERS = ["alpha", "l1_ratio", "gap", "objective", "epochs", "final_loss", "best_test_alpha"]
_NUMBERS += ["alpha_min", "alpha_1se", "relax", "neighbors", "max_depth"]
_TIME = ({"columns": [str], "series": ([str], None), "naive": [{"name": str, "rmse": float}]}, None)

_SUMMARY = {
    **dict.fromkeys(["model", "target", "rule", "scale", "solver", "loss", "command"], str),
    **dict.fromkeys(_NUMBERS, _MAYBE),
    "rows": int,
    "log_target": bool,
    "adaptive": bool,
    "train": _ERRORS,
    "cv": (_ERRORS | {"se": _MAYBE, "scheme": str, "folds": [_FOLD]}, None),
    "nested": (_ERRORS | {"se": _MAYBE}, None),
    "baseline": ({"mse": _SIZE, "rmse": _SIZE} | _OF_A_LOSS, None),
    "test": (_ERRORS | {"baseline_rmse": _SIZE}, None),
    "importance": ({str: float}, None),
    "inference": ({"rank": int, "residual_df": int, "terms": [_TERM]}, None),
    "by_alpha": ([_ALPHA], None),
    "source": {"name": str, "rows": int, "columns": int, "left_out": {str: int}, "streamed": bool},
    "dropped": {str: str},
    "treatments": {str: str},
    **dict.fromkeys(["event", "exposure"], (str, None)),
    "power": _MAYBE,
    "plain": (_ERRORS, None),
    "time": _TIME,
    "notes": [str],
    "warnings": [str],
}
_TERMS = ([{"name": str, "kind": str, "columns": [str], "effect": _SIZE}], None)  # not in format 1


def check_summary(summary: dict[str, Any]) -> None:
    for key, shape in _SUMMARY.items():
        require(key in summary and _fits(summary[key], shape), f"its summary's {key!r} is wrong")
    require(_fits(summary.get("terms"), _TERMS), "its summary's 'terms' is wrong")
    figures = summary["train"].keys()
    scores = filter(None, (summary[key] for key in ("cv", "nested", "test", "plain")))
    require(all(figures <= score.keys() for score in scores), "its summary lacks an error figure")
    require(0 < summary["rows"] < 2**63, "its summary's count of rows is out of range")
    require(summary["model"] in MODEL_KINDS, "its summary names no known model")


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, tuple):
        return any(_fits(value, option) for option in shape)
    if isinstance(shape, list):
        return type(value) is list and all(_fits(each, shape[0]) for each in value)
    if isinstance(shape, dict):
        if type(value) is not dict:
            return False
        if str in shape:
            return all(_fits(each, shape[str]) for each in value.values())
        return all(_fits(value.get(key, ...), own) for key, own in shape.items())
    if shape in (float, _SIZE):
        return is_number(value) and (shape is float or value >= 0)
    return value is shape if shape in (None, ...) else type(value) is shape
