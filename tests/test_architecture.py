"""Imports run one way, and the command starts without loading a numerical library."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    ["brb"],
    ["scheduler.site"],
    ["scheduler.cameras", "scheduler.patrol", "scheduler.detectors"],
    ["scheduler.planning"],
    ["scheduler.reports", "scheduler.live"],
    ["scheduler.commands"],
    ["cli"],
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer}


def package_of(module):
    return next((package for package in HEIGHT if f"{module}.".startswith(f"{package}.")), None)


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_downwards():
    edges = set()
    for path in [ROOT / "cli.py", *ROOT.glob("brb/**/*.py"), *ROOT.glob("scheduler/*/**/*.py")]:
        own = package_of(".".join(path.relative_to(ROOT).with_suffix("").parts))
        assert own, f"{path} is in no layer"
        edges |= {(own, other, path.name) for other in map(package_of, imports_of(path)) if other}
    assert len(edges) > 10
    assert not [edge for edge in edges if edge[0] != edge[1] and HEIGHT[edge[0]] <= HEIGHT[edge[1]]]


def test_help_loads_no_numerical_library():
    script = (
        "import sys, cli\n"
        "cli.app(['--help'], standalone_mode=False)\n"
        "heavy = {'numpy', 'scipy', 'pandas', 'numba', 'shapely', 'matplotlib', 'networkx', 'fastapi'}\n"
        "sys.exit(', '.join(heavy & set(sys.modules)) or 0)"
    )
    finished = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


def test_every_package_is_shipped():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"][
        "packages"
    ]
    sources = [*ROOT.glob("brb/**/*.py"), *ROOT.glob("scheduler/**/*.py")]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in sources}
    assert set(listed) == found | {"scheduler.data", "scheduler.rules"}
