"""A command's settings, merged from its flags and its configuration file."""

import os
from dataclasses import dataclass
from typing import Any

from riata.cli.commands import Command
from riata.cli.watching import Terminal
from riata.errors import InputError
from riata.options.catalogue import Options, options_from
from riata.options.contradictions import Contradiction
from riata.options.declaring import declared, flag, read_values
from riata.outputs import check_output

_STREAMING = ("predict", "generate", "export")  # whose output is standard output by default


@dataclass
class Request:
    command: Command
    typed: list[str]  # the words after riata
    values: dict[str, Any]  # of the options
    arguments: dict[str, Any]
    terminal: Terminal
    config: list[str]  # its path, if there is one: an input like any other
    overridable: set[str]  # the options that only the configuration gave

    def argument(self, name: str) -> Any:
        if self.arguments[name] in (None, []):
            example = f"riata {self.command.name} {self.command.examples[0]}"
            raise InputError(f"Name the {name} file. For example: {example}")
        return self.arguments[name]

    def take(self, settings: type) -> Any:
        """Remove the options that this class declares, and return them as an instance."""
        return settings(**{k: self.values.pop(k) for k in declared(settings) if k in self.values})

    def options(self) -> Options:
        """The options of a fit. A flag wins even over a setting that merely contradicts it."""
        aside: set[str] = set()
        while True:
            try:
                return options_from(self.values, self.command.name)
            except Contradiction as clash:
                losers = self.overridable.intersection(clash.names)
                by_flags = (self.values.keys() | aside).intersection(clash.names) - losers
                if not losers or not by_flags:
                    raise
                aside |= losers
                for name in losers:
                    del self.values[name]
                    self.overridable.remove(name)
                    self.terminal.note(f"The flags set aside {name} in {self.config[0]}")


def gather(
    command: Command, typed: list[str], flags: dict[str, Any], terminal: Terminal
) -> Request:
    """Check every value, and that the outputs can be written, before any work starts."""
    config = [os.path.expanduser(flags.pop("config"))] if "config" in flags else []
    filed: dict[str, Any] = {}
    if config:
        from riata.cli.config import read_config

        filed = read_config(config[0], command)
    arguments = {name: flags.pop(name, filed.pop(name, None)) for name in command.arguments}
    values = filed | read_values(command.options, flags)
    for name in values.keys() & {"output", "report"}:
        if values[name] != "-":
            check_output(values[name], config)
        elif command.name in _STREAMING:
            del values[name]
        else:
            raise InputError(f"{flag(name)} takes a file name. To print the summary, use --json.")
    return Request(command, typed, values, arguments, terminal, config, filed.keys() - flags.keys())
