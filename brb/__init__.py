"""Belief rule bases: load, score, explain and tune them.

Names are imported on first use, so `import brb` loads no numerical library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from brb.checks import check as check
    from brb.differences import Difference as Difference
    from brb.differences import diff as diff
    from brb.document import from_dict as from_dict
    from brb.document import to_dict as to_dict
    from brb.errors import InputError as InputError
    from brb.estimator import BeliefRuleRegressor as BeliefRuleRegressor
    from brb.explanation import explain as explain
    from brb.inference import Inference as Inference
    from brb.inputs import Interval as Interval
    from brb.model import Attribute as Attribute
    from brb.model import Output as Output
    from brb.model import Rule as Rule
    from brb.model import RuleBase as RuleBase
    from brb.problems import Problem as Problem
    from brb.storage import from_yaml as from_yaml
    from brb.storage import load as load
    from brb.storage import to_yaml as to_yaml
    from brb.surfaces import surface as surface
    from brb.tuning.tuner import tune as tune

_HOMES = {
    "Attribute": "model",
    "BeliefRuleRegressor": "estimator",
    "Difference": "differences",
    "Inference": "inference",
    "InputError": "errors",
    "Interval": "inputs",
    "Output": "model",
    "Problem": "problems",
    "Rule": "model",
    "RuleBase": "model",
    "check": "checks",
    "diff": "differences",
    "explain": "explanation",
    "from_dict": "document",
    "from_yaml": "storage",
    "load": "storage",
    "surface": "surfaces",
    "to_dict": "document",
    "to_yaml": "storage",
    "tune": "tuning.tuner",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'brb' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"brb.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
