"""What changed between two rule bases, and where that moves the score most."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from brb.arrays import Floats
from brb.document import to_dict
from brb.inputs import Column
from brb.model import Attribute, RuleBase
from brb.problems import KeyPath, describe_path
from brb.surfaces import values_along

_MOST_POINTS = 50_000
_MOST_MOVES = 5
_DEFAULTS = {"weight": 1, "locked": False}


@dataclass(frozen=True)
class Change:
    """One cell, or one whole rule in words. `before` is None for what was added, `after` for what went."""

    path: KeyPath
    """In the new base; for a rule that went, in the old."""
    place: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Move:
    inputs: dict[str, float | str]
    before: float
    after: float


@dataclass(frozen=True)
class Difference:
    changes: tuple[Change, ...]
    moves: tuple[Move, ...]
    """The largest first, and no two at the same terms."""


def diff(old: RuleBase, new: RuleBase) -> Difference:
    """Rules are paired by their conditions, so their order makes no difference."""
    return Difference(tuple(_changes(to_dict(old), to_dict(new), (), "")), _moves(old, new))


def _changes(old: Any, new: Any, path: KeyPath, rule: str) -> Iterator[Change]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            if key == "rules" and isinstance(old.get(key), list) and isinstance(new.get(key), list):
                yield from _rule_changes(old[key], new[key], (*path, key))
            else:
                is_scale = path[-1:] in (("terms",), ("grades",))
                unset = 0 if rule and path[-1] == "then" else None if is_scale else _DEFAULTS.get(key)
                yield from _changes(old.get(key, unset), new.get(key, unset), (*path, key), rule)
    elif old != new:
        yield Change(path, describe_path(path) + rule, _in_words(old), _in_words(new))


def _rule_changes(old: list[Any], new: list[Any], path: KeyPath) -> Iterator[Change]:
    unpaired = _by_conditions(old)
    for key, index in _by_conditions(new).items():
        earlier = old[unpaired.pop(key)] if key in unpaired else None
        label = f" ({', '.join(new[index]['if'].values()) or 'always'})"
        yield from _changes(earlier, new[index], (*path, index), label if earlier else "")
    for index in unpaired.values():
        yield Change(
            (*path, index), f"{describe_path((*path, index))} of the old", _in_words(old[index]), None
        )


def _by_conditions(rules: list[Any]) -> dict[object, int]:
    seen: Counter[object] = Counter()
    positions: dict[object, int] = {}
    for index, rule in enumerate(rules):
        conditions = frozenset(rule["if"].items())
        seen[conditions] += 1
        positions[conditions, seen[conditions]] = index
    return positions


def _in_words(value: Any) -> Any:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_in_words(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(str(_in_words(each)) for each in value)}]" if isinstance(value, list) else value


def _moves(old: RuleBase, new: RuleBase) -> tuple[Move, ...]:
    inputs = {each.name: each for each in (*old.inputs, *new.inputs)}
    earlier = {each.name: each for each in old.inputs}
    steps = min(int(_MOST_POINTS ** (1 / len(inputs))) // 2, 200)
    lines = [_shared_values(each, earlier.get(name, each), steps) for name, each in inputs.items()]
    if not all(map(len, lines)):
        return ()
    if math.prod(map(len, lines)) <= 2 * _MOST_POINTS:
        columns = [mesh.ravel() for mesh in np.meshgrid(*lines, indexing="ij")]
    else:
        random = np.random.default_rng(0)
        columns = [random.choice(line, _MOST_POINTS) for line in lines]
    values = dict(zip(inputs, columns, strict=True))
    before, after = (
        base.score(
            {each.name: _as_seen_by(each, inputs[each.name], values[each.name]) for each in base.inputs}
        )
        for base in (old, new)
    )
    sizes = np.abs(after - before)
    nearest_terms = np.column_stack(
        [
            np.interp(values[name], each.positions, range(len(each.terms))).round()
            for name, each in inputs.items()
        ]
    )
    moves: list[Move] = []
    while len(moves) < _MOST_MOVES and sizes.max() > 1e-9 * np.ptp(new.utility_range):
        row = sizes.argmax()
        spot = {name: each.value(values[name][row]) for name, each in inputs.items()}
        moves.append(Move(spot, float(before[row]), float(after[row])))
        sizes[(nearest_terms == nearest_terms[row]).all(axis=1)] = 0
    return tuple(moves)


def _shared_values(new: Attribute, old: Attribute, steps: int) -> Floats:
    """Values that both versions of an input accept."""
    if new.is_category != old.is_category:
        return np.empty(0)
    if new.is_category:
        return np.array([at for at, term in zip(new.positions, new.terms, strict=True) if term in old.terms])
    values = np.union1d(values_along(new, steps), values_along(old, steps))
    return values[(values >= max(new.valid[0], old.valid[0])) & (values <= min(new.valid[1], old.valid[1]))]


def _as_seen_by(attribute: Attribute, sampled: Attribute, values: Floats) -> Column:
    """The two bases may list their categories in different orders."""
    if not attribute.is_category:
        return Column(values)
    own = dict(zip(attribute.terms, attribute.positions, strict=True))
    return Column(np.array([own.get(term, np.nan) for term in sampled.terms])[values.astype(int)])
