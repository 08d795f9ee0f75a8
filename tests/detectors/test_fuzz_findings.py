"""Inputs on which benchmarks/detect_fuzz.py once crashed."""

from zipfile import ZipFile

import pytest

from brb.errors import InputError
from scheduler.detectors import CountsDetector


@pytest.mark.parametrize("shape", ["(2, 'unclosed", "(9999999999999,)}"])
def test_an_array_with_a_broken_header(tmp_path, shape):
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}".ljust(118)
    with ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("mean.npy", b"\x93NUMPY\x01\x00v\x00" + header.encode())
    with pytest.raises(InputError, match="damaged"):
        CountsDetector.load(tmp_path / "model")
