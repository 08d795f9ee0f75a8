"""Makes a full grid of rules, for an expert to fill in or for data to tune."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from brb.document import MOST_RULES, from_dict, to_dict
from brb.errors import InputError
from brb.model import TREND_SIGNS, Output, RuleBase


def grid(attributes: Mapping[str, Any], output: Mapping[str, Any], name: str = "") -> RuleBase:
    """A rule for every combination of terms. `attributes` and `output` are as in a rule file.

    Where attributes declare trends, the beliefs follow them evenly from the worst grade to the best. Without
    any, each rule starts at the middle of the range.
    """
    bare = from_dict(
        {"name": name, "attributes": attributes, "output": output, "rules": [{"if": {}, "then": {}}]}
    )
    if (count := math.prod(len(each.terms) for each in bare.attributes)) > MOST_RULES:
        problem = f"a full grid would have {count:,} rules, past the limit of {MOST_RULES:,}"
        raise InputError(problem, "Use fewer terms or attributes.")
    worst, best = bare.utility_range
    rules = []
    for terms in product(*(range(len(each.terms)) for each in bare.attributes)):
        pairs = list(zip(bare.attributes, terms, strict=True))
        leanings = [
            TREND_SIGNS[each.trend] * (term / (len(each.terms) - 1) - 0.5)
            for each, term in pairs
            if each.trend
        ]
        share = 0.5 + sum(leanings) / max(len(leanings), 1)
        beliefs = beliefs_around(bare.output, worst + share * (best - worst))
        rules.append({"if": {each.name: each.terms[term] for each, term in pairs}, "then": beliefs})
    return from_dict(to_dict(bare) | {"rules": rules})


def beliefs_around(output: Output, utility: float) -> dict[str, float]:
    """Belief split between the two grades around a utility, in hundredths."""
    utilities, grades = output.as_attribute().positions, output.as_attribute().terms
    lower, rest = divmod(round(100 * float(np.interp(utility, utilities, range(len(grades))))), 100)
    return {grades[lower]: (100 - rest) / 100} | ({grades[lower + 1]: rest / 100} if rest else {})
