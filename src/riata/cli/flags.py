"""From the words typed to a command and its flags, by parsers built from the declarations."""

import argparse
import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from riata.cli.commands import ARGUMENTS, COMMANDS, Command
from riata.errors import InputError, suggestion
from riata.options.declaring import COLUMNS, MARKERS, PAIRS, SWITCH, Option, flag

_FORMATTER = partial(argparse.RawDescriptionHelpFormatter, max_help_position=26)


def overview() -> str:
    """What `riata --help` prints."""
    rows = "\n".join(f"  {each.name:<10}{each.purpose}" for each in COMMANDS.values())
    return (
        "usage: riata COMMAND [options]\n\n"
        "Exact, fast regularised linear regression, from a table to a model.\n\n"
        f"Commands:\n{rows}\n\n"
        "Start with riata demo, or riata fit FILE.\n"
        "riata COMMAND --help lists a command's options; riata --version gives the version.\n"
    )


def find_command(word: str) -> Command:
    if word not in COMMANDS:
        hint = suggestion(word, [*COMMANDS, "--help", "--version"])
        raise InputError(
            f"There is no command {word!r}."
            + (hint or f" Start with one of {', '.join(COMMANDS)}.")
        )
    return COMMANDS[word]


def parse_flags(command: Command, words: Sequence[str]) -> dict[str, Any]:
    """What was given, as typed, under the names that a configuration file uses."""
    try:
        flags, others = _parser(command).parse_known_args(words)
    except argparse.ArgumentError as error:
        name = (error.argument_name or "").split("/")[0]
        if "expected one argument" in error.message:
            hint = f"If it starts with a minus, type {name}=VALUE."
            raise InputError(f"{name} needs a value. {hint}") from None
        raise InputError(f"{name} takes no value. Give it alone, or leave it out.") from None
    given, files = vars(flags), _files(command, others)
    for name in command.arguments:
        if files:
            given[name], files = (files, []) if name == "data" else (files[0], files[1:])
    if files:
        raise InputError(f"Did not expect {files[0]!r}. See riata {command.name} --help.")
    for name, each in command.options.items():
        if each.kind in (COLUMNS, PAIRS) and name in given:
            given[name] = ",".join(given[name])
    return given


def _files(command: Command, others: list[str]) -> list[str]:
    """The words that are no flag's. Up to a `--`, one that looks like a flag is a mistake."""
    end = others.index("--") if "--" in others else len(others)
    for word in others[:end]:
        if word.startswith("-") and word != "-":
            name = word.partition("=")[0]
            names = [each for option in command.options.values() for each, _ in _arguments(option)]
            known = [flag(each)[2:] for each in (*names, "config", "help")]
            hint = suggestion(name.lstrip("-"), known).replace(" '", " '--")
            raise InputError(
                f"riata {command.name} has no option {name}."
                + (hint or f" See riata {command.name} --help.")
            )
    return others[:end] + others[end + 1 :]


def _parser(command: Command) -> argparse.ArgumentParser:
    program = f"riata {command.name}"
    description = [f"{command.purpose}.", ""]
    for name in command.arguments:
        lead = f"  {name.upper():<7}"
        description += textwrap.wrap(
            ARGUMENTS[name], 78, initial_indent=lead, subsequent_indent=" " * len(lead)
        )
    if any(each.kind is COLUMNS for each in command.options.values()):
        description.append("  COL    a name, or a position from 1; COLS has commas between them")
    examples = (f"  {program} {example}".rstrip() for example in command.examples)
    parser = argparse.ArgumentParser(
        program,
        usage=" ".join([program, *map(str.upper, command.arguments), "[options]"]),
        description="\n".join(description).rstrip(),
        epilog="\n".join(["Examples:", *examples]),
        formatter_class=_FORMATTER,
        argument_default=argparse.SUPPRESS,
        add_help=False,
        allow_abbrev=False,
        exit_on_error=False,
    )
    # So that --range -10,10 is a flag and its value. Python 3.14 makes this the default.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    titles = [*(each.group for each in command.options.values()), "Options"]
    groups = {title: parser.add_argument_group(title) for title in dict.fromkeys(titles)}
    for each in command.options.values():
        for name, keywords in _arguments(each):
            add = partial(groups[each.group].add_argument, dest=each.name, **keywords)
            add(flag(name))
            if "_" in name or name == "output":
                add("-o" if name == "output" else f"--{name}", help=argparse.SUPPRESS)
    general = groups["Options"]
    general.add_argument("--config", metavar="FILE", help="read options from YAML; flags win")
    general.add_argument("-h", "--help", action="help", help="show this help")
    return parser


def _arguments(option: Option) -> Iterator[tuple[str, dict[str, Any]]]:
    if option.kind is not SWITCH:
        repeats = option.kind in (MARKERS, COLUMNS, PAIRS)
        keywords = {"metavar": option.metavar, "help": _help(option)}
        yield option.name, keywords | {"action": "append" if repeats else "store"}
        return
    # The flag that restates a default exists only to override a configuration file.
    for value, name in [(True, option.name), (False, f"no_{option.name}")]:
        help = option.help if value else option.negated or option.help
        help = argparse.SUPPRESS if value == option.default else help
        yield name, {"action": "store_const", "const": value, "help": help}


def _help(option: Option) -> str:
    text = option.help
    if len(option.kind.choices) > 1:
        choices = (
            f"{each} (default)" if each == option.default else each for each in option.kind.choices
        )
        text = ": ".join(filter(None, [text, ", ".join(choices)]))
    elif option.default not in (None, ()):
        text += f" (default: {option.kind.write(option.default)})"
    return text.replace("%", "%%")
