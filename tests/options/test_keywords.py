import inspect
from typing import get_args

import pytest

import riata
from riata.options.catalogue import OPTIONS
from riata.options.keywords import FitKeywords, in_keywords


def test_the_typed_keywords_are_the_declared_options():
    types = FitKeywords.__annotations__
    assert {name.removeprefix("no_") for name in types} == set(OPTIONS)
    for name, option in OPTIONS.items():
        if option.kind.choices:
            assert get_args(get_args(types[name])[0]) == option.kind.choices


def test_a_signature_lists_the_keywords():
    for function in (riata.fit, riata.compare):
        assert set(inspect.signature(function).parameters) >= {"data", *OPTIONS}
    assert "separator" in inspect.signature(riata.Model.predict).parameters


@pytest.mark.parametrize(
    ("shell", "python"),
    [
        ("Add --solver gd, or --folds 0.", "Add solver='gd', or folds=0."),
        ("--no-intercept and --relax clash", "intercept=False and relax=True clash"),
        ("Use --model lasso, ols or knn, or stop", "Use model='lasso', 'ols' or 'knn', or stop"),
        ("Pass --decimal , or --date-format %d/%m.", "Pass decimal=',' or date_format='%d/%m'."),
        ("--test-size takes a fraction", "`test_size` takes a fraction"),
        ("Pass --na 'n/a' or --na=-200", "Pass na='n/a' or na=-200"),
        ("It doesn't have '--drop'. See --drop.", "It doesn't have '--drop'. See `drop`."),
        ("Write one with riata fit --output", "Write one with riata fit --output"),
        ("a--seed.csv has no --such option", "a--seed.csv has no --such option"),
    ],
)
def test_flags_become_keywords(shell, python):
    assert in_keywords(shell) == python


def test_an_error_from_python_names_the_keyword():
    with pytest.raises(riata.InputError, match=r"^`max_depth` does not go with model='ols'"):
        riata.fit("absent.csv", model="ols", max_depth=2)
