"""Brings one editor's changes onto what another has published meanwhile."""

from collections import Counter
from typing import Any

import brb

_ABSENT = object()


def merge(start: brb.RuleBase, mine: brb.RuleBase, theirs: brb.RuleBase) -> tuple[dict[str, Any], list[str]]:
    """A rule document with both sets of changes, and the places that both changed. Those keep `mine`."""
    clashes: list[str] = []

    def merged(before: Any, own: Any, other: Any, path: tuple[str, ...]) -> Any:
        if own == before:
            return other
        if other in (before, own):
            return own
        # A rule's beliefs must total 1 or less, so they are taken whole from one side.
        if all(isinstance(each, dict) for each in (before, own, other)) and path[::2] != ("rules", "then"):
            parts = {
                key: merged(
                    before.get(key, _ABSENT), own.get(key, _ABSENT), other.get(key, _ABSENT), (*path, key)
                )
                for key in other | own
            }
            return {key: part for key, part in parts.items() if part is not _ABSENT}
        clashes.append(" > ".join(path))
        return own

    document = merged(_keyed(start), _keyed(mine), _keyed(theirs), ())
    return {**document, "rules": list(document["rules"].values())}, clashes


def _keyed(base: brb.RuleBase) -> dict[str, Any]:
    """The document, with each rule under its conditions instead of its position."""
    document, rules, seen = brb.to_dict(base), {}, Counter[str]()
    for rule in document["rules"]:
        name = "if " + " and ".join(
            f"{attribute} is {term}" for attribute, term in sorted(rule["if"].items())
        )
        rules[f"{name} ({seen[name] + 1})" if seen[name] else name] = rule
        seen[name] += 1
    return {**document, "rules": rules}
