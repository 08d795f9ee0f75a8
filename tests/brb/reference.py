"""Slow, independent answers, and random bases to ask them about."""

from fractions import Fraction
from itertools import pairwise, product

import numpy as np

import brb
from scheduler.site.rules import find_rules


def camera_base(name="camera_quality"):
    return brb.load(find_rules(name))


def random_document(random, counts=None, *, sparse=False, incomplete=False, weighted=True):
    """A full grid, or with `sparse`, part of one in which some rules leave attributes out."""
    counts = random.integers(2, 5, random.integers(1, 4)) if counts is None else counts
    grades = {f"g{n}": at for n, at in enumerate(random.uniform(-5, 5, random.integers(2, 6)).tolist())}
    attributes = {
        f"x{i}": {
            "terms": {f"t{j}": at for j, at in enumerate(random.uniform(0.2, 3, count).cumsum().tolist())},
            "weight": random.uniform(0.06, 1) if weighted else 1,
        }
        for i, count in enumerate(counts)
    }
    rules = []
    for terms in product(*map(range, counts)):
        if sparse and rules and random.random() < 0.4:
            continue
        total = random.uniform(0.2, 1) if incomplete and random.random() < 0.5 else 1
        beliefs = total * random.dirichlet(np.full(len(grades), 0.5))
        kept = [i for i in range(len(counts)) if not sparse or random.random() < 0.8]
        rules.append(
            {
                "if": {f"x{i}": f"t{terms[i]}" for i in kept},
                "then": dict(zip(grades, beliefs.tolist(), strict=True)),
                "weight": random.uniform(0.05, 1) if weighted else 1,
            }
        )
    return {"attributes": attributes, "output": {"grades": grades}, "rules": rules}


def random_base(random, counts=None, **kinds):
    return brb.from_dict(random_document(random, counts, **kinds))


def random_rows(random, base, count):
    """Mostly between terms; some exactly on one, and some past the ends."""
    columns = []
    for each in base.attributes:
        anywhere = random.uniform(each.positions[0] - 0.3, each.positions[-1] + 0.3, count)
        columns.append(np.where(random.random(count) < 0.2, random.choice(each.positions, count), anywhere))
    return np.column_stack(columns)


def matching(attribute, value):
    positions = [Fraction(at) for at in attribute.positions]
    value = min(max(Fraction(value), positions[0]), positions[-1])
    for term, (start, end) in enumerate(pairwise(positions)):
        if value <= end:
            return {term: (end - value) / (end - start), term + 1: (value - start) / (end - start)}
    raise AssertionError


def activations(base, row):
    """A value in `row` is a number, or matching degrees by term index."""
    heaviest = max(each.weight for each in base.attributes)
    strengths = []
    for rule in base.rules:
        strength = Fraction(rule.weight)
        for attribute, term, value in zip(base.attributes, rule.conditions, row, strict=True):
            if term >= 0:
                degree = (value if isinstance(value, dict) else matching(attribute, value)).get(term, 0)
                exponent = attribute.weight / heaviest
                strength *= Fraction(degree if exponent == 1 else float(degree) ** exponent)
        strengths.append(strength)
    return [strength / (sum(strengths) or 1) for strength in strengths]


def recursive_er(weights, belief_rows):
    """Yang and Xu's (2002) recursion, one rule at a time, in exact fractions. Gives beliefs and ignorance."""
    masses, unweighted, incomplete = [Fraction(0)] * len(belief_rows[0]), Fraction(1), Fraction(0)
    for weight, beliefs in zip(weights, belief_rows, strict=True):
        if not weight:
            continue
        new = [weight * Fraction(belief) for belief in beliefs]
        new_unweighted, new_incomplete = 1 - weight, weight - sum(new)
        conflict = sum(a * b for i, a in enumerate(masses) for j, b in enumerate(new) if i != j)
        rest, new_rest = unweighted + incomplete, new_unweighted + new_incomplete
        masses = [
            (a * b + a * new_rest + rest * b) / (1 - conflict) for a, b in zip(masses, new, strict=True)
        ]
        incomplete = (incomplete * new_rest + unweighted * new_incomplete) / (1 - conflict)
        unweighted = unweighted * new_unweighted / (1 - conflict)
    if unweighted == 1:
        return masses, Fraction(1)
    return [mass / (1 - unweighted) for mass in masses], incomplete / (1 - unweighted)


def exact_inference(base, row):
    """Lower, upper, ignorance, then the beliefs."""
    beliefs, ignorance = recursive_er(activations(base, row), [rule.beliefs for rule in base.rules])
    utilities = [Fraction(utility) for utility in base.output.utilities]
    known = sum(belief * utility for belief, utility in zip(beliefs, utilities, strict=True))
    bounds = [known + ignorance * min(utilities), known + ignorance * max(utilities)]
    return [float(each) for each in (*bounds, ignorance, *beliefs)]


def as_table(found):
    return np.column_stack([found.lower, found.upper, found.ignorance, found.beliefs])


def as_peer(base):
    """The same base in desdeo-brb, which wants its grades ascending and no attribute left out."""
    from desdeo_brb import BRBModel, RuleBase

    order = np.argsort(base.output.utilities)
    terms = [np.array(each.positions) for each in base.attributes]
    weights = np.array([rule.weight for rule in base.rules], dtype=float)
    rules = RuleBase(
        precedent_referential_values=terms,
        consequent_referential_values=np.array(base.output.utilities, dtype=float)[order],
        belief_degrees=np.array([rule.beliefs for rule in base.rules], dtype=float)[:, order],
        rule_weights=weights / weights.sum(),
        attribute_weights=np.tile([float(each.weight) for each in base.attributes], (len(weights), 1)),
        rule_antecedent_indices=np.array([rule.conditions for rule in base.rules]),
    )
    return BRBModel(terms, rules.consequent_referential_values, rule_base=rules)
