"""Rule files: every format round-trips, old files open, and bad ones get a message with a place."""

import csv
import errno
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from openpyxl import load_workbook

import brb
from brb import InputError
from scheduler.site.rules import find_rules
from tests.brb.reference import camera_base, random_base

FIXTURES = Path(__file__).parents[1] / "fixtures" / "rules-format-1"
SUFFIXES = [".yaml", ".csv", ".xlsx"]
CAMERA_TEXT = find_rules("camera_quality").read_text(encoding="utf-8")
AWKWARD_NAMES = [
    *("=1+1", "+cmd", "-x", "@SUM(A1)", "'=quoted", "'", "no", "null", "~", "007", "1.10", "1e3", "50%"),
    *("any", "a, b; c", 'say "hi"', "a: b", "# not a comment", "[rules]", "{x}", "*star", "<<", "a > b"),
    *("N/A", "日本語 é", "if x", "1,5", "a\tb", "#N/A", "_x0041_"),
]


def reloaded(base, path):
    base.save(path)
    return brb.load(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_format_1_opens(suffix):
    base = brb.load(FIXTURES / f"rules{suffix}")
    assert brb.to_yaml(base) == (FIXTURES / "rules.yaml").read_text(encoding="utf-8")
    found = base.infer([[10, "no", 4], [50, "yes", 0], [50, "no", 0], [50, "no", 4]])
    assert found.lower == pytest.approx([0, 20, 70, 100])
    assert found.upper == pytest.approx([0, 45, 70, 100])


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("seed", range(4))
def test_random_bases_round_trip_to_the_last_digit(tmp_path, seed, suffix):
    base = random_base(np.random.default_rng(seed), sparse=seed & 1, incomplete=seed & 2)
    assert reloaded(base, tmp_path / f"base{suffix}") == base == brb.from_dict(brb.to_dict(base))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", ["camera_quality", "camera_conditions"])
def test_comments_outlast_every_format(tmp_path, name, suffix):
    text = find_rules(name).read_text(encoding="utf-8")
    assert brb.to_yaml(reloaded(brb.from_yaml(text), tmp_path / f"base{suffix}")) == text


def test_a_comment_follows_its_rule_and_outlives_it():
    base = camera_base()
    text = brb.to_yaml(replace(base, rules=base.rules[:0:-1]))
    assert "{distance: near, angle: excellent}\n    then: {good: 1}  # 62 px/m" in text
    assert "# 238 px/m (was at" in text


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_any_name_stays_text(tmp_path, name, suffix):
    inner = {
        "attributes": {"z": {"terms": [name, "other"]}},
        "output": {"grades": {name: 1, "other": 0}},
        "rules": [{"if": {"z": name}, "then": {name: 1}}],
    }
    base = brb.from_dict(
        {
            "name": name,
            "attributes": {name: {"from": inner}, "y": {"unit": name, "terms": {name: 0, "other": 1}}},
            "output": {"name": name, "grades": {name: 1, "other": 0}},
            "rules": [{"if": {name: name, "y": name}, "then": {name: 0.5}, "note": name}],
        }
    )
    path = tmp_path / f"base{suffix}"
    assert reloaded(base, path) == base
    if suffix == ".xlsx":
        assert {cell.data_type for sheet in load_workbook(path) for row in sheet for cell in row} == {
            "s",
            "n",
        }
    elif suffix == ".csv":
        cells = [cell for row in csv.reader(path.read_text("utf-8-sig").splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_a_csv_file_saved_in_a_european_spreadsheet(tmp_path):
    base = replace(camera_base(), comments=())
    base.save(path := tmp_path / "rules.csv")
    rows = [";".join(row).replace(".", ",") for row in csv.reader(path.read_text("utf-8-sig").splitlines())]
    path.write_text(
        "\r\n".join(["Our rules, May", "", rows[0], "Draft", *rows[1:], ";;;"]).replace(";0,95;", ";95%;"),
        "utf-8",
    )
    assert brb.load(path) == base


def test_an_edited_workbook_takes_percent_cells_and_points_at_a_bad_one(tmp_path):
    camera_base().save(path := tmp_path / "rules.xlsx")
    workbook = load_workbook(path)
    workbook["Rules"]["D3"].number_format = "0%"
    workbook.save(path)
    assert brb.load(path) == camera_base()
    workbook["Rules"]["B4"] = "vrey near"
    workbook.save(path)
    with pytest.raises(InputError, match=r"sheet 'Rules', cell B4.*Did you mean 'very near'"):
        brb.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{excellent: 0.75, good: 0.25}", "{excellent: 0.75, good: 0.35}", "total 1.1. Lower them"),
        ("{excellent: 0.75, good: 0.25}", "{excellent: -0.75}", "out of range"),
        ("{excellent: 0.75, good: 0.25}", "{excellent: lots}", "'lots' is not a number"),
        ("{excellent: 0.75, good: 0.25}", "{excellent: .nan}", "not a number"),
        ("{excellent: 0.75, good: 0.25}", "{exellent: 1}", "Did you mean 'excellent'"),
        ("{excellent: 0.75, good: 0.25}", "{good: 0.5, good: 0.5}", "given twice"),
        ("distance: near, angle: bad}", "distance: naer, angle: bad}", "Did you mean 'near'"),
        ("distance: near, angle: bad}", "distanse: near, angle: bad}", "Did you mean 'distance'"),
        ("trend: falling", "trnd: falling", "Did you mean 'trend'"),
        ("trend: falling", "trend: fallnig", "Did you mean 'falling'"),
        ("trend: falling", "weight: 0", "jump at every term"),
        ("weight: 0.7", "weight: -1", "out of range"),
        ("near: 27", "near: 7", "both at 7"),
        ("valid: [0, .inf]", "valid: [10, .inf]", "lies outside"),
        ("format: 1", "format: 2", "reads format 1"),
        ("    unit: m", "\tunit: m", "not valid YAML"),
    ],
)
def test_a_bad_file_gets_its_line_and_a_remedy(tmp_path, run, old, new, message):
    (path := tmp_path / "rules.yaml").write_text(CAMERA_TEXT.replace(old, new, 1), encoding="utf-8")
    line = CAMERA_TEXT[: CAMERA_TEXT.index(old)].count("\n") + 1
    outcome = run("rules", "convert", path, tmp_path / "out.csv")
    assert outcome.code == 2
    assert f"{path}, line {line}" in outcome.err
    assert message in outcome.err
    assert list(tmp_path.iterdir()) == [path]


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(30))
FEEDING_BOMB = "b0: &b0 {attributes: {x: {terms: [a, b]}}}\n" + "".join(
    f"b{i + 1}: &b{i + 1} {{attributes: {{x: {{from: *b{i}}}, y: {{from: *b{i}}}}}}}\n" for i in range(40)
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.yaml", b"", "empty"),
        ("r.yaml", b"# nothing\n", "missing"),
        ("r.yaml", b"name: caf\xe9", "not UTF-8"),
        ("r.yaml", b"[" * 100_000, "nest"),
        ("r.yaml", b"- " * 70, "nested more than 64"),
        ("r.yaml", b"#" * 6_000_000, "limit of 5 MB"),
        ("r.yaml", f"{ALIAS_BOMB}name: *a30\nrules: *a30".encode(), "not known here"),
        ("r.yaml", f"{FEEDING_BOMB}<<: *b40".encode(), "not known here"),
        ("r.yaml", b"rules: &r [*r]", "no &r before"),
        ("r.yaml", b"!!python/object/apply:os.getcwd []", "not what belongs here"),
        ("r.csv", b"a,b\n1,2\n", r"no table under the title \[rules\]"),
        ("r.csv", b"," * 5000, "2,000 columns"),
        ("r.xlsx", b"PK\x03\x04 cut short", "not a readable workbook"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_no_rule_file_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        brb.load(tmp_path / name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rules": [{"if": {}, "then": "bad"}] * 20_001}, "20,000 rules"),
        ({"attributes": {i: {"terms": ["a", "b"]} for i in range(33)}}, "32 attributes"),
        ({"attributes": {"x": {"terms": list(range(201))}}}, "200 categories"),
    ],
)
def test_limits(change, message):
    with pytest.raises(InputError, match=f"more than {message}"):
        brb.from_dict(brb.to_dict(camera_base()) | change)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch, suffix, failure):
    def fail(descriptor):
        raise failure

    (path := tmp_path / f"rules{suffix}").write_text("old")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(type(failure)):
        camera_base().save(path)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {path.name: "old"}


@pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and a cap on file size")
def test_saving_through_a_link_to_a_pipe_and_to_a_full_disk(tmp_path):
    import resource

    (link := tmp_path / "link.yaml").symlink_to(real := tmp_path / "real.yaml")
    camera_base().save(link)
    assert link.is_symlink()
    os.mkfifo(pipe := tmp_path / "pipe.yaml")
    with pytest.raises(InputError, match="a device"):
        camera_base().save(pipe)
    larger, limits = camera_base("camera_conditions"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            larger.save(real)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert brb.load(real) == camera_base()
    assert len(list(tmp_path.iterdir())) == 3


def test_percentages_in_a_rule_file_follow_the_unit(tmp_path):
    base = brb.from_yaml(
        "attributes:\n"
        "  soil: {unit: '%', valid: [0%, 100%], terms: {dry: 10%, wet: 90 %}}\n"
        "  share: {terms: {few: 10%, many: 90%}}\n"
        "output: {unit: '%', grades: {low: 0%, high: 100%}}\n"
        "rules: [{if: {soil: dry}, then: low}, {if: {soil: wet}, then: {high: 100%}}]\n"
    )
    assert [each.positions for each in base.attributes] == [(10, 90), (0.1, 0.9)]
    assert base.score(["50%", 0.5]) == pytest.approx(50)
    base.save(path := tmp_path / "rules.xlsx")
    workbook = load_workbook(path)
    for row in range(3, 7):
        workbook["Terms"][f"C{row}"] = 0.1 if row % 2 else 0.9
        workbook["Terms"][f"C{row}"].number_format = "0%"
    workbook.save(path)
    assert brb.load(path) == base


def test_a_workbooks_headings_match_the_cells_under_them(tmp_path):
    camera_base().save(tmp_path / "rules.xlsx")
    sheet = load_workbook(tmp_path / "rules.xlsx")["Rules"]
    for head, cell in zip(sheet[2], sheet[3], strict=True):
        assert (head.font.name, head.font.size) == (cell.font.name, cell.font.size)
        if cell.value is not None:
            assert head.alignment.horizontal == ("right" if cell.data_type == "n" else "left")
