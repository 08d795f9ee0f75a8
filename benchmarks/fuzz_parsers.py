"""Coverage-guided fuzzing of the parsers in `brb`. It needs `atheris`, which is not made for Windows.

    python -m benchmarks.fuzz_parsers yaml|sheet|workbook|table|value [libFuzzer options]

An input may be refused with `InputError`. Anything else is a finding, as is a base that changes when saved.
Keep each finding as a test in tests/brb.
"""

import io
import logging
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import atheris

with atheris.instrument_imports(include=["brb"], exclude=["brb.fusion"]):
    import brb.checks
    import brb.explanation
    import brb.sheet_writing
    from brb.table_scores import score_table, write_scores

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures" / "rules-format-1"
BASE = brb.load(FIXTURES / "rules.yaml")
SHEET_PART = "xl/worksheets/sheet1.xml"
WORDS = "e308 e-320 e99 e-99 .inf -inf nan 0.0 1,000 % .. any null &a *a <<: !!str --- | >- # '= [rules] from"
WORKBOOK = ZipFile(FIXTURES / "rules.xlsx")


def try_rule_file(path):
    brb.check(path)
    base = brb.load(path)
    found = base.infer({each.name: each.terms[-1] for each in base.inputs})
    assert found.lower <= found.upper and found.beliefs.sum() < 1.001
    for copy in (path.with_name("copy.yaml"), path.with_name("copy.csv")):
        base.save(copy)
        try:
            assert brb.load(copy) == base
        except brb.InputError as error:
            raise AssertionError("a saved base does not load") from error


def try_workbook(path):
    """The input is a sheet's XML: changes to the packed file would seldom get past its checksums."""
    sheet = path.read_bytes()
    with ZipFile(path, "w") as archive:
        for name in WORKBOOK.namelist():
            archive.writestr(name, sheet if name == SHEET_PART else WORKBOOK.read(name))
    try_rule_file(path)


def try_table(path):
    write_scores(io.StringIO(), BASE, *score_table(BASE, path, {}), with_beliefs=True)


def try_value(path):
    found = BASE.infer([[*path.read_text("utf-8", "replace").split("\n"), "", ""][:3]])
    assert 0 <= found.lower <= found.upper <= 100


TARGETS = {
    "yaml": (try_rule_file, "input.yaml", (FIXTURES / "rules.yaml").read_bytes()),
    "sheet": (try_rule_file, "input.csv", (FIXTURES / "rules.csv").read_bytes()),
    "workbook": (try_workbook, "input.xlsx", WORKBOOK.read(SHEET_PART)),
    "table": (
        try_table,
        "input.csv",
        b'Title\nspeed;signals;water;x;x_6;x\n1.234,5;yes;5%;"=a"\n1..2;no;dry:1;\n',
    ),
    "value": (try_value, "input.txt", b"slow:0.5|fast:25%\nyes..no\n1,5..3e1"),
}


def main():
    attempt, name, seed = TARGETS[sys.argv[1]]
    logging.disable()
    warnings.simplefilter("error", RuntimeWarning)
    with TemporaryDirectory() as folder:
        (corpus := Path(folder, "corpus")).mkdir()
        (corpus / "seed").write_bytes(seed)
        (words := Path(folder, "words")).write_text("".join(f'"{word}"\n' for word in WORDS.split()))
        options = ["-max_total_time=60", "-timeout=30", "-rss_limit_mb=1500", f"-dict={words}", *sys.argv[2:]]

        def try_input(content):
            (path := Path(folder, name)).write_bytes(content)
            with suppress(brb.InputError):
                attempt(path)

        atheris.Setup([sys.argv[0], *options, str(corpus)], try_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
