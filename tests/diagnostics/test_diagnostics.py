"""Each warning names its columns or rows, and its advice, typed as given, puts it right."""

import re
import shlex
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

import riata
from riata.diagnostics.statistics import FALSE_ALARMS, beyond_chance, ranks


def clean(rows=600, columns=4, seed=0):
    """Columns a, b, c, ... and a target y that depends on the first three."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    names = [*"abcd", *(f"x{j}" for j in range(4, columns))]
    y = X[:, :3] @ [3, -2, 1] + rng.normal(size=rows)
    return dict(zip(names, X.T, strict=False)) | {"y": y}


def noise(rows=600):
    return np.random.default_rng(99).normal(size=rows)


@pytest.fixture
def warned(tmp_path):
    def fit(columns, **options):
        pl.DataFrame(columns).write_csv(tmp_path / "table.csv")
        model = riata.fit(
            tmp_path / "table.csv", **{"target": "y", "folds": 5, "terms": "linear"} | options
        )
        return model.summary()["warnings"]

    return fit


def advice(warning):
    """The option that follows 'refit with', as keywords."""
    flag, *value = shlex.split(re.search(r"[Rr]efit with (--.*?)(\.$| if | or )", warning)[1])
    name, _, attached = flag[2:].partition("=")
    return {name: attached or value[0]}


@pytest.mark.parametrize("model", ["elastic-net", "ols", "knn", "tree"])
@pytest.mark.parametrize(("rows", "columns"), [(60, 3), (600, 6), (5000, 4)])
def test_clean_data_gets_no_warning(warned, model, rows, columns):
    for seed in range(3):
        assert warned(clean(rows, columns, seed), model=model) == []


def test_clean_wide_and_mixed_data_gets_no_warning(warned):
    assert warned(clean(60, 500), model="lasso") == []
    rng, table = np.random.default_rng(1), clean()
    table |= {"rooms": rng.integers(1, 8, 600), "score": rng.integers(0, 100, 600)}
    table |= {"lift": rng.random(600) < 0.02, "city": rng.choice(["Lyon", "Metz", "Nice"], 600)}
    table |= {"income": rng.lognormal(0, 0.5, 600), "change": rng.integers(-9, 10, 600)}
    table["y"] = table["y"] + table["rooms"]
    assert warned(table) == []


def test_a_leak_is_found_by_rank(warned):
    table = clean()
    table["tax"] = np.exp(table["y"] / 9) + 0.01 * noise()
    assert stats.pearsonr(table["tax"], table["y"])[0] < 0.99
    warning = warned(table)[0]
    assert warning.startswith("'tax' all but equals the target")
    assert f"{stats.spearmanr(table['tax'], table['y'])[0]:.4f}" in warning
    assert warned(table, **advice(warning)) == []


@pytest.mark.parametrize(("code", "column"), [(-200, "a"), (9999, "b"), (-999, "y")])
def test_a_code_for_missing(warned, code, column):
    table = clean()
    table[column][::15] = code
    (warning,) = [each for each in warned(table) if "code for missing" in each]
    assert warning.startswith(f"{code} lies far from every other value in '{column}'")
    assert warned(table, **advice(warning)) == []


def test_integer_codes_and_the_gain_that_is_promised(warned):
    rng, table = np.random.default_rng(1), clean()
    table["zip"] = rng.integers(0, 12, 600)
    table["y"] = table["y"] + rng.normal(0, 2, 12)[table["zip"]]
    (warning,) = warned(table)
    assert advice(warning) == {"categorical": "zip"}
    before, after = (
        riata.fit(pl.DataFrame(table), target="y", terms="linear", **options).summary()["cv"][
            "rmse"
        ]
        for options in ({}, advice(warning))
    )
    promised = int(re.search(r"about (\d+)%", warning)[1])
    assert promised == pytest.approx(100 * (1 - after / before), abs=5)
    assert warned(table, **advice(warning)) == []


@pytest.mark.parametrize("name", ["total", "it's $HOME", "a, b", "2", "-x"])
def test_an_exact_dependency_comes_with_a_drop_list_that_works(warned, name):
    table = clean()
    table[name] = table["a"] + 2 * table["b"] + 5
    (warning,) = warned(table, model="ridge")
    assert warning.startswith(f"{name!r} follows exactly from 'a', 'b'.")
    assert warned(table, **advice(warning)) == []


def test_the_column_to_drop_is_one_that_the_model_does_not_use(warned):
    table = clean()
    table["gain"] = table["a"] - table["b"]
    (warning,) = warned(table, model="lasso")
    assert advice(warning) == {"drop": "b"}  # 3a - 2b is cheaper as a + 2 gain


def test_advice_keeps_what_was_already_chosen(warned):
    table = clean()
    table["twin"] = table["a"]
    assert advice(warned(table, model="ols", drop="d")[0]) == {"drop": "d,twin"}
    assert "take 'twin' out of --features" in warned(table, model="ols", features="a,b,twin")[0]


def test_without_an_intercept_an_offset_is_information(warned):
    table = clean()
    table["shifted"] = table["a"] + 5
    assert not any("exactly" in each for each in warned(table, model="ols", intercept=False))
    table["shifted"] = 2 * table["a"]
    assert "'shifted' follows exactly" in warned(table, model="ols", intercept=False)[0]


def test_levels_that_coincide_under_least_squares(warned):
    table = clean()
    table["city"] = np.random.default_rng(1).choice(["Lyon", "Metz", "Rome"], 600)
    table["land"] = np.where(table["city"] == "Rome", "Italy", "France")
    (warning,) = warned(table, model="ols")
    assert "'land=Italy' follows exactly from 'city=Rome'" in warning
    assert warned(table, model="ridge") == []


def test_variance_inflation_is_the_textbook_figure(warned):
    table = clean()
    table["near"] = table["a"] + table["b"] + 0.1 * noise()
    (warning,) = warned(table)
    X = np.column_stack([table[name] for name in ("a", "b", "c", "d", "near")])
    factor = np.linalg.inv(np.corrcoef(X.T))[-1, -1]
    assert re.match(
        rf"'near' moves with '[ab]', '[ab]' \(variance inflation {factor:.0f}\)", warning
    )
    assert warned(table, **advice(warning)) == []


def test_inflation_is_cured_by_dropping_a_column_that_the_model_does_not_use(warned):
    table = clean()
    table["gain"] = table["a"] - table["b"] + 0.05 * noise()
    (warning,) = warned(table, model="lasso", alpha=0.2)
    assert warning.startswith("'gain' moves with")
    assert advice(warning) == {"drop": "b"}


def test_many_inflated_columns_get_a_short_warning_that_starts_with_the_worst(warned):
    table, rng = clean(columns=40), np.random.default_rng(5)
    for j in range(4, 34):
        table[f"x{j}"] = table["d"] + (0.001 if j > 31 else 0.1) * rng.normal(size=600)
    (warning,) = warned(table, model="ols")
    assert len(warning) < 320
    assert "30 columns must go" in warning
    dropped = advice(warning)["drop"].split(",")
    assert len(dropped) == 12
    assert set(dropped[:2]) < {"d", "x32", "x33"}


def test_correlated_groups_on_wide_data(warned):
    table = clean(60, 400)
    table["copy"] = table["a"] + 0.05 * noise(60)
    (warning,) = warned(table, model="lasso")
    assert re.search("correlated above 0.95: ('a', 'copy'|'copy', 'a')", warning)
    assert warned(table, model="lasso", **advice(warning)) == []


def test_outliers_by_line(warned):
    table = clean()
    table["y"][[10, 300]] += [60, -40]
    (warning,) = warned(table)
    assert "line 12, line 302." in warning
    assert advice(warning) == {"loss": "huber"}
    assert "--loss huber in place of --relax" in warned(table, relax=True)[0]
    assert "has limited the pull" in warned(table, model="ols", loss="huber")[0]


def test_a_row_without_weight_is_no_outlier(warned):
    table = clean() | {"w": np.arange(600) != 10}
    table["y"][10] += 60
    table["y"][20] += 50
    (warning,) = warned(table, weight="w")
    assert "One row is an outlier" in warning
    assert "line 22." in warning


def test_leverage_by_line_and_column(warned):
    table = clean()
    table["d"][40] = 47.5
    (warning,) = [each for each in warned(table) if "leverage" in each]
    assert "line 42 ('d' is 47.5)" in warning
    assert warned(table, **advice(warning)) == []


def test_autocorrelated_residuals(warned):
    table = clean()
    table["y"] = table["y"] + 2 * np.sin(np.arange(600) / 9)
    (warning,) = warned(table)
    assert "autocorrelation 0.6" in warning
    assert warned(table, shuffle=False) == []
    table["day"] = [datetime(2020, 1, 1) + timedelta(days) for days in range(600)]
    assert warned(table, shuffle=True) == []  # which says that new rows are of the same period
    assert not any("autocorrelation" in each for each in warned(table, time="day"))


def test_duplicates_matter_to_neighbours_only(warned):
    table = {name: np.append(values, values[:200]) for name, values in clean().items()}
    (warning,) = warned(table, model="knn")
    assert warning.startswith("200 rows repeat an earlier one (line 602 repeats line 2)")
    assert "--group" in warning
    assert warned(table) == []
    assert warned(table | {"g": np.arange(800) % 600}, model="knn", group="g") == []


def test_a_model_no_better_than_the_mean(warned):
    (warning,) = warned(clean() | {"y": noise()})
    assert "predicts 'y' no better than its mean" in warning
    assert "--target" in warning


def test_a_streamed_table_is_diagnosed_from_its_sample_and_all_its_worst_rows(warned):
    table = clean(60_000)
    table["y"][59_990] += 500
    table["twin"] = table["a"]
    outlier, dependency = warned(table, model="ridge", memory_limit="2MB")
    assert "line 59992" in outlier
    assert advice(dependency) == {"drop": "twin"}


def test_air_quality(public_data):
    path = public_data / "messy" / "AirQualityUCI.csv"
    options = {"target": "C6H6(GT)", "terms": "linear"}
    assert "--na=-200" in " ".join(riata.fit(path, **options).summary()["warnings"])
    warning = riata.fit(path, na="-200", **options).summary()["warnings"][0]
    assert warning.startswith("'PT08.S2(NMHC)' all but equals the target")


def test_ranks_match_scipy():
    block = np.random.default_rng(0).integers(0, 6, (40, 5)).astype(float)
    block[::7, 1] = np.nan
    expected = stats.rankdata(block, axis=0, nan_policy="omit")
    np.testing.assert_array_equal(ranks(block) + 1, expected)


@pytest.mark.parametrize(("terms", "rows"), [(1, 10), (1, 1000), (20, 60), (100, 5000)])
def test_the_guard_against_chance_is_safe_and_not_slack(terms, rows):
    noise_r2 = stats.beta(terms / 2, (rows - 1 - terms) / 2)
    assert not beyond_chance(noise_r2.isf(FALSE_ALARMS), terms, rows, 1)
    assert beyond_chance(noise_r2.isf(FALSE_ALARMS / 100), terms, rows, 1)


@pytest.mark.parametrize("combine", [np.add, np.multiply])
def test_a_target_that_is_the_total_of_other_columns(combine):
    rng = np.random.default_rng(5)
    casual, registered, weather = rng.integers(1, 400, (3, 2000))
    table = {"casual": casual, "weather": weather, "registered": registered}
    (warning,) = riata.fit(pl.DataFrame(table | {"cnt": combine(casual, registered)})).summary()[
        "warnings"
    ]
    assert warning.startswith("'cnt' follows exactly from 'casual' and 'registered'.")
    assert warning.endswith("--drop casual,registered.")


def test_what_the_search_does_itself_is_not_advised(warned):
    rng = np.random.default_rng(2)
    store, size = rng.integers(1, 13, 900), rng.normal(size=900)
    y = np.exp(rng.normal(size=13)[store] + size + 0.3 * rng.normal(size=900))
    table = {"store": store, "size": size, "y": y}
    assert "--categorical" in " ".join(warned(table, log_target=True))
    assert "--log-target" in " ".join(warned(table))
    advised = " ".join(warned(table, terms="auto"))
    assert "--categorical" not in advised and "--log-target" not in advised
