"""Belief rule bases: load, score, explain and tune them.

Names are imported on first use, so `import brb` loads no numerical library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from brb.errors import InputError as InputError
    from brb.inference import Inference as Inference
    from brb.inputs import Interval as Interval
    from brb.model import Attribute as Attribute
    from brb.model import Output as Output
    from brb.model import Rule as Rule
    from brb.model import RuleBase as RuleBase
    from brb.storage import load as load

_HOMES = {
    "Attribute": "model",
    "Inference": "inference",
    "InputError": "errors",
    "Interval": "inputs",
    "Output": "model",
    "Rule": "model",
    "RuleBase": "model",
    "load": "storage",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'brb' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"brb.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
