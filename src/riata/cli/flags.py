"""From the words typed to a command and its flags, by parsers built from the declarations."""

import argparse
import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NoReturn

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
    given = vars(_parser(command).parse_args(_flags_then_files(command, words)))
    files = given.pop("files", [])
    for name in command.arguments:
        if files:
            given[name], files = (files, []) if name == "data" else (files[0], files[1:])
    if files:
        raise InputError(f"Did not expect {files[0]!r}. See riata {command.name} --help.")
    for name, each in command.options.items():
        if each.kind in (COLUMNS, PAIRS) and name in given:
            given[name] = ",".join(given[name])
    return given


def _flags_then_files(command: Command, words: Sequence[str]) -> list[str]:
    """Tie each value to its flag, so that one may start with a minus, as in --range -10,10."""
    switches = {"-h", "--help"}
    valued = {"--config"}
    for name, each in command.options.items():
        if each.kind is SWITCH:
            switches |= {flag(name), flag(f"no_{name}")}
        else:
            valued.add(flag(name))
    flags: list[str] = []
    files: list[str] = []
    remaining: Iterator[str] = iter(words)
    for word in remaining:
        name, equals, value = word.partition("=")
        name = "--output" if name == "-o" else name.replace("_", "-")
        if word == "--":
            files += remaining
        elif word == "-" or not word.startswith("-"):
            files.append(word)
        elif name in switches:
            if equals:
                raise InputError(f"{name} takes no value. Give it alone, or leave it out.")
            flags.append(name)
        elif name not in valued:
            letters = {each.lstrip("-"): each for each in sorted(switches | valued) if each != "-h"}
            hint = suggestion(name.lstrip("-"), letters).replace(" '", " '--")
            raise InputError(
                f"riata {command.name} has no option {name}."
                + (hint or f" See riata {command.name} --help.")
            )
        else:
            following = value if equals else next(remaining, None)
            if following is None or (not equals and following in valued | switches):
                raise InputError(f"{name} needs a value. See riata {command.name} --help.")
            flags.append(f"{name}={following}")
    return [*flags, "--", *files] if files else flags


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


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
    parser = _Parser(
        program,
        usage=" ".join([program, *map(str.upper, command.arguments), "[options]"]),
        description="\n".join(description).rstrip(),
        epilog="\n".join(["Examples:", *examples]),
        formatter_class=_FORMATTER,
        argument_default=argparse.SUPPRESS,
        add_help=False,
    )
    parser.add_argument("files", nargs="*", help=argparse.SUPPRESS)
    titles = [*(each.group for each in command.options.values()), "Options"]
    groups = {title: parser.add_argument_group(title) for title in dict.fromkeys(titles)}
    for each in command.options.values():
        for name, keywords in _arguments(each):
            groups[each.group].add_argument(flag(name), dest=each.name, **keywords)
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
