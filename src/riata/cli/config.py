"""Options from a YAML file.

The file is parsed but nothing is constructed from it: every scalar stays the text that was typed,
and is then read just as a flag's value is. So a file cannot run code, and YAML's guesses do not
apply: 1e-3 is a number, 1:10:5 is a grid, and a column may be called no or 007.
"""

import glob
import os
from typing import Any

import yaml

from riata.cli.commands import COMMANDS, Command
from riata.errors import InputError, suggestion
from riata.options.declaring import MARKERS, PATH, TABLE, read_values

_LARGEST = 2**22
_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map")
}
_GENERATE = COMMANDS["generate"]
_SECTIONS = ("generate", "data")  # either may hold the generator's settings


def read_config(path: str, command: Command) -> dict[str, Any]:
    """The file's settings for this command, with paths taken from the file's own folder."""
    root = _compose(path)
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} should hold lines of option: value, such as model: lasso.")
    if command is _GENERATE:
        # A file that describes a fit also says how to write out its data.
        root = next((value for key, value in root.value if _is_section(key, value)), root)
    return _settings(root, command, path)


def _compose(path: str) -> yaml.Node | None:
    try:
        with open(path, "rb") as stream:
            content = stream.read(_LARGEST + 1)
        if len(content) > _LARGEST:
            raise InputError(f"{path} is over {_LARGEST >> 20} MB: too large for a --config file.")
        return yaml.compose(content, yaml.BaseLoader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check --config.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{path}{line} is not valid YAML: {error.problem}. Indent with spaces, and put quotes "
            "around a value that starts with punctuation."
        ) from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"Cannot read {path} as YAML. Save it as plain UTF-8 text.") from None


def _is_section(key: yaml.Node, value: yaml.Node) -> bool:
    return key.value in _SECTIONS and isinstance(value, yaml.MappingNode)


def _settings(mapping: yaml.MappingNode, command: Command, path: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    seen = set()
    for key, node in mapping.value:
        is_section = _is_section(key, node) and command.arguments == ("data",)
        try:
            name = "data" if is_section else _scalar(key).lstrip("-").replace("-", "_")
            if name.removeprefix("no_") in seen:
                raise InputError(f"{name} is given twice. Keep one.")
            seen.add(name.removeprefix("no_"))
            if not is_section:
                settings |= _setting(name, node, command, os.path.dirname(path))
        except InputError as error:
            raise InputError(f"{path}, line {key.start_mark.line + 1}: {error}") from None
        if is_section:
            settings["data"] = _settings(node, _GENERATE, path)
    return settings


def _setting(name: str, node: yaml.Node, command: Command, folder: str) -> dict[str, Any]:
    option = command.options.get(name) or command.options.get(name.removeprefix("no_"))
    if option is None and name not in command.arguments:
        raise InputError(f"riata {command.name} has no option {name!r}.{_hint(name, command)}")
    value: Any
    if isinstance(node, yaml.SequenceNode):
        value = [_scalar(item) for item in _plain(node).value]
    else:
        value = _scalar(node)
        nulls = ("",) if option is not None and option.kind is MARKERS else _NULLS
        if value in nulls and not getattr(node, "style", None):
            return {}
    if name == "data":
        patterns = [value] if isinstance(value, str) else value
        return {name: [_beside(folder, pattern, is_input=True) for pattern in patterns]}
    if option is None or option.kind in (PATH, TABLE):
        if not isinstance(value, str) or not value:
            raise InputError(f"{name} takes one file name.")
        value = _beside(folder, value, is_input=name == "test")
    return {name: value} if option is None else read_values(command.options, {name: value})


def _hint(name: str, command: Command) -> str:
    if command.arguments == ("data",):
        if name == "generate" or name in _GENERATE.options:
            return " The generator's settings go on indented lines under generate:."
        return suggestion(name, [*command.options, *_SECTIONS])
    return suggestion(name, [*command.options, *command.arguments])


def _plain(node: yaml.Node) -> yaml.Node:
    if node.tag not in _PLAIN_TAGS:
        raise InputError(f"The tag {node.tag!r} is not supported. Give a plain value.")
    return node


def _scalar(node: yaml.Node) -> str:
    if not isinstance(_plain(node), yaml.ScalarNode):
        raise InputError("Expected a value or a list of values, with nothing nested inside.")
    return node.value


def _beside(folder: str, name: str, *, is_input: bool) -> str:
    if name == "-":
        return name
    name = os.path.expanduser(name)
    path = os.path.join(folder, name)
    is_pattern = is_input and glob.escape(name) != name and not os.path.exists(path)
    return os.path.join(glob.escape(folder), name) if is_pattern else path
