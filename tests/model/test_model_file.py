import io
import json
import pickle
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from houses import plain_houses
from rich_models import rich_model

import riata
from riata.model.model_file import model_bytes

FIXTURES = Path(__file__).parent / "fixtures"
KINDS = [
    {},
    {"model": "ols", "degree": 2, "log_target": True},
    {"model": "lasso", "missing": "knn", "alphas": [1, 0.1], "test_size": 0.2},
    {"model": "knn", "missing": "median"},
    {"model": "tree"},
]


def fitted(options):
    return riata.fit(plain_houses(60).drop("sold" if options else []), folds=3, **options)


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_a_loaded_model_is_the_same_to_the_last_bit(tmp_path, options):
    model, new = fitted(options), plain_houses(50, seed=9)
    model.save(tmp_path / "m.json")
    for copy in (riata.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.intervals(new), model.intervals(new))
        assert copy.summary() == model.summary()
        copy.save(tmp_path / "again.json")
        assert (tmp_path / "again.json").read_bytes() == (tmp_path / "m.json").read_bytes()


def test_a_pickle_holds_the_model_file_and_names_nothing_private(tmp_path):
    model, named = fitted({}), set()
    model.save(tmp_path / "m.json")

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    pickled = pickle.dumps(model)
    assert isinstance(Spy(io.BytesIO(pickled)).load(), riata.Model)
    assert named == {"riata.load", "_io.BytesIO"}
    assert (tmp_path / "m.json").read_bytes() in pickled


def test_a_file_of_the_first_version_still_predicts():
    model = riata.load(FIXTURES / "model-v1.json")
    expected = pl.read_csv(FIXTURES / "model-v1.csv").select("prediction", "lower", "upper")
    found = np.column_stack(model.intervals(FIXTURES / "model-v1.csv"))
    assert found == pytest.approx(expected.to_numpy(), rel=1e-13)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "not a riata model"),
        (lambda text: "a,b\n1,2\n", "not a riata model"),
        (lambda text: '{"a": 1}', "not a riata model"),
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: '{"a": ' + "[" * 100_000, "is damaged"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "Upgrade riata"),
        (lambda text: text.replace('"intercept": ', '"intercept": NaN, "was": '), "holds NaN"),
        (lambda text: text.replace('"intercept": ', '"intercept": 1e999, "was": '), "is damaged"),
        (lambda text: text.replace('"coefficients": {"area"', '"coefficients": {"x"'), "match"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, change, message):
    (tmp_path / "m.json").write_text(change((FIXTURES / "model-v1.json").read_text()))
    with pytest.raises(riata.InputError, match=rf"m\.json .*{message}"):
        riata.load(tmp_path / "m.json")


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in list(value)[:40] if isinstance(value, dict) else range(min(len(value), 1)):
            yield (*path, key)
            if key not in ("summary", "coefficients"):
                yield from places(value[key], (*path, key))


@pytest.mark.parametrize("options", [KINDS[0], *KINDS[2:]], ids=str)
def test_no_wrong_value_gets_past_loading_to_crash_later(tmp_path, options):
    path, new = tmp_path / "m.json", plain_houses(5, seed=9)
    fitted(options).save(path)
    text, refused, tried = path.read_text(), 0, 0
    for *parents, key in places(json.loads(text)):
        for wrong in (None, "x", -1, [], {}):
            document = json.loads(text)
            reduce(getitem, parents, document)[key] = wrong
            path.write_text(json.dumps(document))
            tried, refused = tried + 1, refused + 1
            with suppress(riata.InputError):
                assert np.isfinite(riata.load(path).predict(new)).all(), (parents, key, wrong)
                refused -= 1
    assert refused > 0.7 * tried


@pytest.mark.parametrize("kind", ["shapes", "series"])
def test_no_damage_to_a_searched_term_gets_past_loading_to_crash_later(kind):
    model, new = rich_model(kind)
    document, refused = json.loads(model_bytes(model.contents)), []
    terms = document["recipe"]["terms"]
    one_of_each = {(t["type"], *(b["axis"]["type"] for b in t.get("bases", ()))): t for t in terms}
    for part in (*one_of_each.values(), document["target_scale"]):
        for *parents, key in list(places(part)):
            holder = reduce(getitem, parents, part)
            intact = holder[key]
            for holder[key] in ("x", -1):
                refused.append(True)
                with suppress(riata.InputError):
                    loaded = riata.load(io.BytesIO(json.dumps(document).encode()))
                    assert np.isfinite(loaded.predict(new[:2])).all(), (parents, key)
                    refused[-1] = False
            holder[key] = intact
    assert np.mean(refused) > 0.8
    assert np.array_equal(
        riata.load(io.BytesIO(json.dumps(document).encode())).predict(new), model.predict(new)
    )


@pytest.mark.parametrize(
    ("place", "wrong"),
    [
        (("summary", "cv", "deviance"), -1.0),
        (("summary", "cv", "rmse"), 0.0),
        (("summary", "rows"), 0),
        (("intercept",), 1e308),
        (("coefficients", "area"), 1e308),
        (("recipe", "terms", 0, "fill"), 1e308),
        (("recipe", "terms", -1, "shares", 0), 1e308),
    ],
)
def test_absurd_numbers_give_one_error_or_none(tmp_path, monkeypatch, place, wrong):
    monkeypatch.setattr("riata.report.page.panels.svg", lambda *given, **options: None)
    table = pl.DataFrame({"area": [None, *np.sqrt(range(59))], "city": [*"abc"] * 20})
    table = table.with_columns(y=pl.int_range(60) % 7 + pl.col("area").fill_null(0))
    document = json.loads(model_bytes(riata.fit(table, model="ols").contents))
    reduce(getitem, place[:-1], document)[place[-1]] = wrong
    with suppress(riata.InputError):
        model = riata.load(io.BytesIO(json.dumps(document).encode()))
        model.report(tmp_path / "report.html")
        with suppress(riata.InputError):
            assert np.isfinite(model.predict(table)).all()
        assert json.dumps(model.score(table), allow_nan=False)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(riata.InputError, match="Cannot read the model"):
        riata.load(tmp_path / "absent.json")


def test_nothing_is_written_over_the_training_file(tmp_path):
    plain_houses().write_csv(path := tmp_path / "t.csv")
    before = path.read_bytes()
    with pytest.raises(riata.InputError, match="Will not write over"):
        riata.fit(path, output=path)
    with pytest.raises(riata.InputError, match="Will not write over"):
        riata.fit(path, alpha=1).save(path)
    assert path.read_bytes() == before
