"""The table reader and writer that the whole product shares."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from brb import InputError
from brb.tables import csv_lines, read_table, write_csv


def table_of(tmp_path, text):
    (path := tmp_path / "table.csv").write_bytes(text.encode())
    return read_table(path, ["n"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n;m\n1.234,5;a\n2;b", [1234.5, 2]),
        ("n;m\n1.234;0,5", [1234]),
        ("n;m\n1.234;0.5", [1.234]),
        ("n;m\n1 234,5;a\n−3;b", [1234.5, -3]),
        ('n,m\n"1,234.5",a\n12 %,b\nN/A,c', [1234.5, 0.12, np.nan]),
        ("n,m\n１２．５,a\n5%,b", [12.5, 0.05]),
        ("n\n0,5\n1,25", [0.5, 1.25]),
        ("sep=;\nn;m\n1e3;a", [1000]),
    ],
)
def test_numbers_as_people_write_them(tmp_path, text, expected):
    np.testing.assert_allclose(table_of(tmp_path, text).numbers("n"), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('n,m\n"1,234",a', "row 2, column 'n': the comma in '1,234' could mark thousands or decimals"),
        ("n,m\n1,a\n10²,b", "row 3, column 'n': '10²' is not a number"),
        ("n,N\n1,2", "two columns are named"),
        ('n,m\n1,"open', "not valid CSV"),
        (" \n,,\n", "empty"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        table_of(tmp_path, text).numbers("n")


def test_a_workbook_cell_reads_as_it_is_shown(tmp_path):
    workbook = Workbook()
    workbook.active.append(["id", "share"])
    workbook.active.append([7, 0.07])
    workbook.active["A2"].number_format, workbook.active["B2"].number_format = "000", "0%"
    workbook.save(tmp_path / "table.xlsx")
    table = read_table(tmp_path / "table.xlsx")
    assert (table.text("id")[0], table.numbers("share")[0]) == ("007", 0.07)


def test_one_stray_cell_cannot_make_a_vast_table(tmp_path):
    workbook = Workbook()
    workbook.active["A1"], workbook.active["ZZ1000000"] = "n", "stray"
    workbook.save(tmp_path / "table.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        read_table(tmp_path / "table.xlsx")


def test_written_text_never_runs_as_a_formula_and_reads_back(tmp_path):
    texts = ["=1+1", "-2", "-a", "@b", 'c,"d"', "+1+1"]
    write_csv(pd.DataFrame({"n": texts, "m": 1}), path := tmp_path / "table.csv")
    assert path.read_text() == "n,m\n" + csv_lines([texts], [["1"] * len(texts)])
    assert pd.read_csv(path)["n"].tolist() == ["'=1+1", "-2", "'-a", "'@b", 'c,"d"', "'+1+1"]
    assert read_table(path).text("n").tolist() == texts


def test_a_repeated_heading_keeps_its_column_whatever_the_others_are_called(tmp_path):
    """Found by fuzzing: the second `a` took the key of `a_3`."""
    assert list(table_of(tmp_path, "a,a_3,a\n1,2,3").headings.values()) == ["a", "a_3", "a"]
