"""Parses XML from strangers: no entities, and a limit on nesting."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from brb.errors import InputError
from brb.files import check_readable

XML_LIMIT_MB = 500
MAX_DEPTH = 100


def read_xml(path: Path, kind: str) -> Element:
    """The document's tree. Tags are in lower case and have no namespace, as exporters differ in both."""
    check_readable(path, XML_LIMIT_MB)
    tree, parser, depth = TreeBuilder(), expat.ParserCreate(), 0

    def refusal(problem: str) -> InputError:
        place = f"line {parser.CurrentLineNumber}"
        return InputError(problem, f"Export it again as {kind}.", file=path, place=place)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            raise refusal(f"elements are nested past the limit of {MAX_DEPTH} levels")
        tree.start(tag.rpartition(":")[2].lower(), attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        tree.end(tag.rpartition(":")[2].lower())

    def refuse_entity(*_: Any) -> None:
        raise refusal("XML entities are not allowed")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = tree.data, refuse_entity
    try:
        parser.Parse(path.read_bytes().lstrip(), True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: an unknown encoding
        raise refusal(f"this is not readable {kind} ({error})") from None
    return tree.close()
