import re
from pathlib import Path

import pytest

from riata.cli.commands import COMMANDS
from riata.cli.flags import parse_flags
from riata.options.declaring import flag


@pytest.mark.parametrize("name", COMMANDS)
def test_help_and_the_manual_list_every_option(riata, name):
    assert name in riata("--help").out
    run = riata(f"{name} --help")
    assert run == riata(f"help {name}")
    assert run.status == 0
    manual = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text()
    for option in COMMANDS[name].options.values():
        typed = flag(f"no_{option.name}" if option.default is True else option.name)
        assert re.search(rf"^  {typed}\b", run.out, re.MULTILINE)
        assert re.search(rf"`{typed}[ `=]", manual)


def test_version(riata):
    assert re.fullmatch(r"riata \d+\.\d+\S*\n", riata("--version").out)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fti small.csv", "no command 'fti'. Did you mean 'fit'?"),
        ("small.csv", "Start with one of demo, fit"),
        ("fit", "Name the data file"),
        ("predict m.json", "Name the data file"),
        ("export", "Name the model file"),
        ("demo small.csv", "Did not expect 'small.csv'"),
        ("fit small.csv --traget y", "Did you mean '--target'?"),
        ("fit small.csv -alpha 1", "Did you mean '--alpha'?"),
        ("fit small.csv --alpha", "--alpha needs a value"),
        ("fit small.csv --output --json", "--output needs a value"),
        ("fit small.csv --positive=no", "--positive takes no value"),
        ("fit small.csv --alpha -1", "from 0 to 1e150, not '-1'"),
        ("fit small.csv --model ols --alpha 1", "does not go with"),
        ("fit small.csv --target x1", "Did you mean 'x_1'?"),
        ("fit smal.csv", "Did you mean 'small.csv'?"),
        ("fit small.csv --folds 61", "60"),
        ("fit small.csv --output small.csv", "Will not write over the input"),
        ("fit small.csv --report nowhere/r.html", "does not exist"),
        ("fit small.csv --output -", "use --json"),
        ("predict small.csv small.csv", "is not a riata model"),
        ("export m.json --to onnx", "--to takes sql"),
        ("generate --features 3 --output t.xlsx", "cannot write .xlsx"),
        ("generate", "Give either --coefficients"),
        ("generate --features 3 --ones 4", "--ones must be"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(riata, tmp_path, line, message):
    before = Path("small.csv").read_bytes()
    assert message in riata(line).refusal
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_flags_may_be_typed_as_people_type_them():
    words = "--drop a a.csv --max_depth=2 --na -9,9 --drop b,c -o m.json --na ? b.csv -- -c.csv"
    assert parse_flags(COMMANDS["fit"], words.split()) == {
        "data": ["a.csv", "b.csv", "-c.csv"],
        "drop": "a,b,c",
        "max_depth": "2",
        "na": ["-9,9", "?"],
        "output": "m.json",
    }
    assert parse_flags(COMMANDS["generate"], ["--range", "-1,1"]) == {"range": "-1,1"}
