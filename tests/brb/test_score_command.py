"""`brb score`: one case, its explanation, and tables as people save them."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

import brb
from tests.brb.reference import activations, camera_base, exact_inference, random_base, random_rows

BASE = camera_base()
ROOT = Path(__file__).parents[2]


def test_one_case(run):
    found = run("score", "distance=40", "Angle=20", "--json").json()
    numbers = [found["lower"], found["upper"], found["ignorance"], *found["beliefs"].values()]
    assert numbers == pytest.approx(exact_inference(BASE, [40, 20]))
    assert found["score"] == pytest.approx(found["lower"])


def test_an_input_left_out_widens_the_bounds(run):
    out = run("score", "distance=27", "--explain").out
    assert "It lies between 0.475 and 0.7" in out
    assert "Not given: angle" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["distance=-50", "angle=1"], "outside the valid range"),
        (["distanse=5"], "Did you mean 'distance'"),
        (["distance", "5"], "NAME=VALUE"),
        (["angle=5", "ANGLE=6"], "twice"),
        (["distance=5", "--rules", "camera_qualty.yaml"], "Did you mean 'camera_quality.yaml'"),
        ([], "nothing to score"),
    ],
)
def test_bad_arguments(run, arguments, message):
    outcome = run("score", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize("seed", range(12))
def test_an_explanation_gives_the_weights_and_the_least_change(seed):
    random = np.random.default_rng(seed)
    base = random_base(random, sparse=seed % 2)
    row = random_rows(random, base, 1)[0]
    found = brb.explain(base, row[np.newaxis])
    weights = {index: float(weight) for index, weight in enumerate(activations(base, row)) if weight}
    assert {each.index: each.weight for each in found.fired} == pytest.approx(weights)
    steps = {step.input: step for step in found.steps}
    for position, attribute in enumerate(base.attributes if found.next_grade else ()):
        scan = np.tile(row, (4000, 1))
        scan[:, position] = np.linspace(attribute.positions[0], attribute.positions[-1], len(scan))
        changes = np.abs(scan[base.score(scan) >= found.next_grade_from, position] - row[position])
        if changes.size:
            assert abs(steps[attribute.name].after - row[position]) <= changes.min() + 0.01
        if attribute.name in steps:
            scan[0, position] = steps[attribute.name].after
            assert base.score(scan[:1]) >= found.next_grade_from


def test_explain_shows_the_feeding_base_too(run):
    out = run(
        "score",
        "distance=40",
        "angle=20",
        "light=50",
        "weather=rain",
        "--rules",
        "camera_conditions",
        "--explain",
    ).out
    assert "Rules that fired, for visibility" in out
    assert "change distance from 40 to" in out


@pytest.mark.parametrize(
    "text",
    [
        "distance,angle\n40.5,20\n1200,good\n",
        "\ufeffSurvey\r\n\r\nAngle;Distance (m)\r\n20;40,5\r\n;\r\n15;1.200\r\n",
        'distance\tangle\n 40.5 \t20\n"1,200.0"\t15',
    ],
)
def test_tables_as_people_save_them(run, tmp_path, text):
    (path := tmp_path / "rows.csv").write_bytes(text.encode())
    scored = pd.read_csv(io.StringIO(run("score", "--table", path).out))
    assert scored["score"].tolist() == pytest.approx(BASE.score([[40.5, 20], [1200, 15]]))


def test_a_workbook_with_blanks_ranges_and_text_that_looks_like_formulas(run, tmp_path):
    workbook = Workbook()
    for row in [["Survey"], [], ["note", "distance", "score"], ["@a, b", "30..50", 3], ["-x", None, -4]]:
        workbook.active.append(row)
    workbook.save(tmp_path / "rows.xlsx")
    outcome = run("score", "angle=20", "--table", tmp_path / "rows.xlsx", "--out", tmp_path / "out.csv")
    assert "1 of 2 rows lack an input" in outcome.err
    scored = pd.read_csv(tmp_path / "out.csv")
    assert scored[["note", "old score"]].to_numpy().tolist() == [["'@a, b", 3], ["'-x", -4]]
    assert scored["upper"].tolist() == pytest.approx(BASE.infer([[(30, 50), 20], [None, 20]]).upper)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("distance,angle\n1,2\n\n-3,4\n", "row 4, column 'distance': -3 is outside"),
        ("distance,angle\n1,2\n3,godo\n", "row 3, column 'angle'"),
        ("distance,angel\n1,2\n", "no column 'angle'"),
        ("distance,angle\n1,5,2,5\n", "more cells than the header"),
        ("distance,angle\n1,2\n3,inf\n", "row 3, column 'angle'"),
    ],
)
def test_a_bad_table_writes_nothing(run, tmp_path, text, message):
    (path := tmp_path / "rows.csv").write_text(text)
    outcome = run("score", "--table", path, "--out", tmp_path / "out.csv")
    assert outcome.code == 2
    assert message in outcome.err
    assert "overwrite" in run("score", "--table", path, "--out", path).err
    assert list(tmp_path.iterdir()) == [path]


def run_python(script, folder=ROOT, **environment):
    settings = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)])} | environment
    finished = subprocess.run([sys.executable, "-c", script], env=settings, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stderr


def test_one_case_loads_neither_the_compiler_nor_pandas():
    run_python(
        "import sys, cli\n"
        "cli.app(['score', 'distance=40', 'angle=5', '--explain'], standalone_mode=False)\n"
        "assert not {'numba', 'pandas', 'scipy'} & set(sys.modules)"
    )


def test_compilation_says_so_happens_once_and_needs_no_writable_install(tmp_path):
    (tmp_path / "tiny.py").write_text("from brb.compiled import kernel\n@kernel\ndef one(): return 1")
    (blocked := tmp_path / "__pycache__").touch()  # a file in its place stops even an administrator
    script = "import logging, tiny; logging.basicConfig(level='INFO'); assert tiny.one() == 1"

    def notices(home):
        return run_python(script, tmp_path, NUMBA_CACHE_DIR=str(home), XDG_CACHE_HOME=str(home))

    assert "This happens once" in notices(tmp_path / "home")
    assert notices(tmp_path / "home") == ""
    if sys.platform == "linux":  # elsewhere the user's cache folder cannot be moved
        assert "set NUMBA_CACHE_DIR" in notices(blocked)


def test_csv_is_never_written_under_a_workbooks_name(run, tmp_path):
    (rows := tmp_path / "rows.csv").write_text("distance,angle\n40,20\n")
    assert "End the name in .csv" in run("score", "--table", rows, "--out", tmp_path / "scores.xlsx").err
    assert not (tmp_path / "scores.xlsx").exists()


def test_a_column_that_a_given_input_replaces_is_named(run, tmp_path):
    (rows := tmp_path / "rows.csv").write_text("distance,angle\n40,20\n")
    assert "'angle' is not used" in run("score", "--table", rows, "angle=80").err
