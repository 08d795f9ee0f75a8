"""Inputs on which benchmarks/detect_fuzz.py once crashed."""

from zipfile import ZipFile

import pytest

from brb.errors import InputError
from scheduler.detectors import CountsDetector
from scheduler.detectors.counts.readings import read_readings


def test_a_repeated_heading_whose_new_key_is_taken(tmp_path):
    (tmp_path / "t.csv").write_text("time,a,a_4,a\n2024-02-05 00:00,1,2,3\n")
    with pytest.raises(InputError, match="two columns are named 'a'"):
        read_readings(tmp_path / "t.csv")


@pytest.mark.parametrize("shape", ["(2, 'unclosed", "(9999999999999,)}"])
def test_an_array_with_a_broken_header(tmp_path, shape):
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}".ljust(118)
    with ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("mean.npy", b"\x93NUMPY\x01\x00v\x00" + header.encode())
    with pytest.raises(InputError, match="damaged"):
        CountsDetector.load(tmp_path / "model")
