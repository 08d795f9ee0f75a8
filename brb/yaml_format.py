"""Rule documents as YAML. Writing over earlier text keeps its comments and layout."""

import io
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from brb.errors import InputError
from brb.problems import KeyPath, Locate
from brb.spelling import find_name, name_of


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def parse_yaml(text: str) -> tuple[Any, Locate]:
    """The document in a text, and a way to find the line of any value in it."""
    try:
        document = _yaml().load(text)
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        reason = str(getattr(error, "problem", None) or error).partition(" with value")[0][:200]
        raise InputError(
            f"this is not valid YAML ({reason})",
            "Indent with spaces, close each bracket, use each key once, and quote text that holds a colon.",
            place=f"line {mark.line + 1}" if mark else None,
        ) from None
    except RecursionError:
        raise InputError("the text is nested too deeply", "Check that it is a rule base.") from None

    def locate(path: KeyPath) -> str:
        node, line = document, None
        for step in path:
            key = _key_in(node, step)
            if key is None or key not in (node.lc.data or ()):
                break
            node, line = node[key], node.lc.data[key][0] + 1
        return f"line {line}" if line else ""

    return document, locate


def _key_in(node: Any, step: str | int) -> Any:
    """The key by which a node knows a step of a path, however it is spelt there."""
    if isinstance(node, CommentedSeq):
        return step if isinstance(step, int) and step < len(node) else None
    if isinstance(node, CommentedMap):
        keys = list(node)
        found = find_name(str(step), [name_of(key) for key in keys])
        return None if found is None else keys[found]
    return None


def format_yaml(document: Mapping[str, Any], earlier_text: str = "") -> str:
    stream = io.StringIO()
    _yaml().dump(_styled(document), stream)
    return stream.getvalue()


def _styled(value: Any) -> Any:
    """Innermost mappings and lists go on one line."""
    if not isinstance(value, Mapping | list):
        return value
    node: Any
    if isinstance(value, Mapping):
        node = CommentedMap((key, _styled(entry)) for key, entry in value.items())
    else:
        node = CommentedSeq(map(_styled, value))
    if not any(
        isinstance(entry, Mapping | list) for entry in (node.values() if isinstance(node, Mapping) else node)
    ):
        node.fa.set_flow_style()
    return node
