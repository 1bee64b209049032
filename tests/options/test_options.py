import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from riata.cli.commands import COMMANDS
from riata.cli.flags import parse_flags
from riata.errors import InputError
from riata.options.catalogue import Options, options_from


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {}),
        ({"alpha": None, "drop": None}, {}),
        ({"alpha": "1e-3"}, {"alpha": 0.001, "l1_ratio": (0.5,)}),
        ({"alpha": np.float32(2), "model": "Lasso"}, {"alpha": 2.0, "model": "lasso"}),
        ({"model": "ElasticNet", "l1-ratio": "0.1, 1"}, {"l1_ratio": (0.1, 1.0)}),
        ({"model": "lasso", "l1_ratio": 1}, {"model": "lasso"}),
        ({"model": "ols", "alpha": 0}, {"model": "ols"}),
        ({"l1": 1, "l2": "3"}, {"alpha": 4.0, "l1_ratio": (0.25,)}),
        ({"l2": 2}, {"alpha": 2.0, "l1_ratio": (0.0,)}),
        ({"alphas": "0.1:0.7:4"}, {"alphas": (0.1, 0.3, 0.5, 0.7)}),
        ({"alphas": np.array([3, 1, 3])}, {"alphas": (3.0, 1.0)}),
        ({"no_intercept": True, "shuffle": "no"}, {"intercept": False, "shuffle": False}),
        ({"no_header": np.True_}, {"header": False}),
        ({"drop": 'a, "b,c",3,'}, {"drop": ("a", "b,c", "3")}),
        ({"drop": ["b,c", np.int64(3)], "target": 2}, {"drop": ("b,c", 3), "target": 2}),
        ({"na": -200}, {"na": ("-200",)}),
        ({"na": "1,5"}, {"na": ("1,5",)}),
        ({"memory_limit": "1.5 GB"}, {"memory_limit": 1_500_000_000}),
        ({"memory_limit": "2MiB"}, {"memory_limit": 2**21}),
        ({"test_size": "20%"}, {"test_size": 0.2}),
        ({"solver": "gd", "epochs": "1e4"}, {"solver": "gd", "epochs": 10_000}),
        ({"seed": str(2**63 + 1)}, {"seed": 2**63 + 1}),
        ({"interact": "a:b, c:d"}, {"interact": (("a", "b"), ("c", "d"))}),
        ({"interact": [("a", 2), "c:d"]}, {"interact": (("a", 2), ("c", "d"))}),
        ({"event": 1, "no_log_target": True}, {"event": "1", "log_target": False}),
        ({"loss": "squared", "model": "tree"}, {"loss": "squared", "model": "tree"}),
        ({"output": Path("m.json")}, {"output": "m.json"}),
    ],
)
def test_text_and_python_values_are_normalised(given, expected):
    assert replace(options_from(given), terms=None) == Options(**expected)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"targt": "y"}, "no option 'targt'. Did you mean 'target'"),
        ({"no_alpha": True}, "no option 'no_alpha'"),
        ({"model": "laso"}, "--model takes elastic-net, .* not 'laso'. Did you mean 'lasso'"),
        ({"alpha": -1}, "--alpha takes a number from 0 to 1e150"),
        ({"alpha": "nan"}, "--alpha takes"),
        ({"alpha": True}, "--alpha takes"),
        ({"alphas": "1:2"}, "START:STOP:COUNT"),
        ({"alphas": "0:1:999999999999"}, "--alphas takes"),
        ({"alphas": []}, "--alphas takes"),
        ({"l1_ratio": "0.5,2"}, "from 0 to 1"),
        ({"folds": 2.5}, "whole number"),
        ({"folds": 1}, "2 or more, or 0"),
        ({"test_size": 20}, "between 0 and 1"),
        ({"memory_limit": "lots"}, "such as 500MB"),
        ({"positive": "maybe"}, "true or false"),
        ({"intercept": True, "no_intercept": True}, "given twice"),
        ({"alpha": 1, "alphas": "1,2"}, "--alpha and --alphas exclude"),
        ({"l1_ratio": 0, "l1": 1}, "--l1-ratio and --l1 exclude"),
        ({"relax": True, "solver": "gd"}, "--relax and --solver gd exclude"),
        ({"adaptive": True, "loss": "huber"}, "--adaptive and --loss huber exclude"),
        ({"group": "a", "time": "b"}, "exclude"),
        ({"test": pl.DataFrame({"a": [1]}), "test_size": 0.2}, "exclude"),
        ({"epochs": 5}, "Add --solver gd"),
        ({"model": "ols", "alpha": 1}, "--alpha does not go with --model ols"),
        ({"model": "lasso", "l1_ratio": 0.5}, "use --model elastic-net"),
        ({"model": "tree", "intercept": False}, "--no-intercept does not go with"),
        ({"neighbors": 3}, "use --model knn"),
        ({"interact": "a"}, "pairs of columns"),
        ({"terms": "auto", "model": "ols"}, "--terms auto does not go with --model ols"),
        ({"terms": "auto", "folds": 0}, "chooses by cross-validation"),
        ({"terms": "auto", "degree": 2}, "--terms auto and --degree exclude"),
        ({"increasing": "a", "degree": 2}, "--increasing and --degree exclude.*use --curve"),
        ({"decreasing": "a", "missing": "knn"}, "--decreasing and --missing knn exclude"),
        ({"power": 1.2}, "Add --loss tweedie"),
        ({"exposure": "years"}, "Add --loss poisson, gamma or tweedie"),
        ({"loss": "poisson", "log_target": True}, "exclude"),
        ({"shuffle": True, "time": "day"}, "--shuffle and --time exclude"),
        ({"output": "a", "report": "./a"}, "same file"),
    ],
)
def test_bad_options_are_refused_by_name(given, message):
    with pytest.raises(InputError, match=message):
        options_from(given)


@pytest.mark.parametrize(
    ("given", "terms"),
    [
        ({}, "auto"),
        ({"folds": 5, "loss": "huber", "positive": False, "curve": "a"}, "auto"),
        ({"model": "lasso", "terms": "auto"}, "auto"),
        ({"model": "elastic-net"}, "linear"),
        ({"degree": 1}, "linear"),
        ({"l2": 1}, "linear"),
        ({"no_intercept": True}, "linear"),
        ({"folds": 0}, "linear"),
    ],
)
def test_terms_are_searched_unless_the_model_is_set(given, terms):
    assert options_from(given).terms == terms


def test_compare_takes_every_models_options():
    options = options_from({"neighbors": 3, "max_depth": 2, "alpha": 1}, "compare")
    assert (options.neighbors, options.max_depth, options.l1_ratio) == (3, 2, (0.5,))


@pytest.mark.parametrize(
    "given",
    [
        {"target": "it's $HOME", "drop": ["a,b", 'say "x"', "-c"], "na": ["-200", "", "?"]},
        {"alphas": "0.1:2.5:13", "l1_ratio": [0.1, 1 / 3], "intercept": False, "header": True},
        {"l1": 0.1, "l2": 0.2, "header": False, "separator": "\t", "memory_limit": "3MiB"},
        {"model": "elastic-net", "folds": 10, "shuffle": True, "log_target": False},
        {"terms": "auto", "model": "lasso", "interact": "a:b,c:d", "event": "-1"},
        {"solver": "gd", "learning_rate": 1e-7, "test": "held out.csv", "folds": 0, "alpha": 0},
    ],
)
def test_the_command_gives_the_same_options_back(given):
    options = options_from(given)
    program, verb, *words = shlex.split(options.command("fit", Path("my data.csv")))
    flags = parse_flags(COMMANDS[verb], words)
    assert (program, flags.pop("data")) == ("riata", ["my data.csv"])
    assert options_from(flags) == options


def test_the_command_is_as_short_as_what_was_typed():
    options = options_from({"model": "ridge", "alphas": "0.1:2.5:13"})
    assert options.command("fit", "a.csv") == "riata fit a.csv --model ridge --alphas 0.1:2.5:13"
