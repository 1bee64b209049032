from pathlib import Path

import pytest

from riata.cli.commands import COMMANDS
from riata.cli.config import read_config


def test_values_stay_as_typed(tmp_path):
    path = tmp_path / "c.yaml"
    lines = [
        "target: no",
        "alpha: 1e-3",
        "alphas: 1:3:3",
        "drop: [007, on, 2024-01-01]",
        "na: NULL",
    ]
    lines += ["no-intercept: yes", "shuffle: off", "weight:", "group: null", "time: 'null'"]
    path.write_text("\r\n".join(lines), "utf-16")
    assert read_config(str(path), COMMANDS["fit"]) == {
        "target": "no",
        "alpha": 0.001,
        "alphas": (1.0, 2.0, 3.0),
        "drop": ("007", "on", "2024-01-01"),
        "na": ("NULL",),
        "intercept": False,
        "shuffle": False,
        "time": "null",
    }


def test_paths_start_from_the_files_folder(riata):
    folder = Path("run [1]")
    folder.mkdir()
    Path("small.csv").rename(folder / "part.csv")
    (folder / "fit.yaml").write_text("data: p*.csv\ntest: part.csv\nmodel: ols\noutput: m.json")
    fit = riata("fit --json --config", folder / "fit.yaml").json
    assert fit["test"]["mse"] == pytest.approx(fit["train"]["mse"])
    (folder / "predict.yaml").write_text("model: m.json\ndata: [part.csv]\noutput: p.txt\nkeep: y")
    assert riata("predict --config", folder / "predict.yaml").status == 0
    assert (folder / "p.txt").read_text().startswith("y,prediction\n")
    (folder / "export.yaml").write_text("model: m.json\ntable: things")
    assert 'FROM "things"' in riata("export --config", folder / "export.yaml").out


def test_flags_win(riata):
    Path("c.yaml").write_text(
        "data: absent.csv\nmodel: ridge\nalpha: 5\nintercept: no\nsolver: gd\nepochs: 2\njson: yes"
    )
    fit = riata("fit small.csv --config c.yaml --alpha 2 --intercept --solver exact").json
    assert (fit["model"], fit["alpha"], fit["epochs"]) == ("ridge", 2, None)
    assert fit["intercept"] == pytest.approx(3.5, abs=0.5)
    run = riata("fit small.csv --config c.yaml --model tree --no-json")
    assert run.out.startswith("Regression tree")
    assert "set aside alpha in c.yaml" in run.err


@pytest.mark.parametrize("key", ["generate", "data"])
def test_generator_settings_stand_in_for_a_file(riata, key):
    Path("c.yaml").write_text(f"model: ols\n{key}:\n  features: 4\n  ones: [2]\n  noise: 0")
    fit = riata("fit --config c.yaml --json").json
    assert list(fit["coefficients"].values()) == pytest.approx([0, 0, 1, 0], abs=1e-12)
    assert fit["command"] == "riata fit --config c.yaml --json"
    assert len(riata("generate --config c.yaml --rows 7").out.splitlines()) == 8


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "model: ols\nfold: 3",
            "c.yaml, line 2: riata fit has no option 'fold'. Did you mean 'folds'",
        ),
        ("generate:\n  row: 3", "line 2: riata generate has no option 'row'. Did you mean 'rows'"),
        ("rows: 3", "under generate:"),
        ("alpha: much", "line 1: --alpha takes a number"),
        ("alpha: 1\nalpha: 2", "line 2: alpha is given twice"),
        ("alpha: 1\nalphas: [1, 2]", "exclude each other"),
        ("output: [a, b]", "one file name"),
        ("drop: &a [*a]", "nothing nested"),
        ("model:\n  name: ols", "nothing nested"),
        ("separator: ,", "line 1 is not valid YAML"),
        ("just words", "should hold lines of option: value"),
        ("\0", "plain UTF-8"),
        pytest.param("a: " + "[" * 2000, "Cannot read c.yaml", id="deep"),
        ("drop: !!python/object/apply:os.mkdir [made]", "is not supported"),
        ("output: c.yaml", "Will not write over the input"),
        ("report: ./c.yaml", "Will not write over the input"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(riata, text, message):
    Path("c.yaml").write_text(text)
    assert message in riata("fit small.csv --config c.yaml").refusal
    assert Path("c.yaml").read_text() == text
    assert not Path("made").exists()


@pytest.mark.parametrize("command", ["demo", "generate", "predict", "export", "compare", "verify"])
def test_no_command_writes_over_its_configuration(riata, command):
    Path("c.yaml").write_text("# nothing yet")
    assert "Will not write over" in riata(f"{command} --config c.yaml --output c.yaml").refusal
    assert "Cannot read d.yaml" in riata(f"{command} --config d.yaml").refusal
