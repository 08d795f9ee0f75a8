"""A coverage-guided fuzzer for the readers of a site and of a city's files. Only InputError may come out.

    pip install atheris
    python -m tests.site.fuzz TARGET [-max_total_time=60]

TARGET is cells, site or import. Keep each finding in test_fuzz_findings.py.
"""

import random
import re
import shutil
import sys
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from brb.errors import InputError
from scheduler.site.folder import load_site
from scheduler.site.importers import position_cells, vocabulary, words
from scheduler.site.importers.update import import_files
from scheduler.site.incidents import read_incidents
from scheduler.site.sensors import read_sensors
from scheduler.site.times import parse_time

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "site-format-1"
_POINT = '{"type":"Point","coordinates":[24.94,60.17]}'
_LISTS = {
    "cameras.csv": "id,name,lat,lon,status,type,direction,height,resolution,pan_min,pan_max\n"
    "1,A st,60.171,24.941,on,ptz,NE,8 m,2MP,0,90\n2,B st,60°10'12\"N,24.942,off,fixed,90,20 ft,1080p,,",
    "cameras.json": '{"spatialReference":{"wkid":3067},"features":[{"attributes":{"a":{"id":1}},'
    '"geometry":{"x":385000,"y":6672000}}]}',
    "cameras.geojson": f'{{"crs":"EPSG:4326","features":[{{"properties":{{"id":1}},"geometry":{_POINT}}}]}}',
    "roads.kml": "<kml><Placemark><description>oneway: yes</description><LineString>"
    "<coordinates>24.94,60.17 24.95,60.171</coordinates></LineString></Placemark></kml>",
    "roads.csv": 'id,oneway,aadt,level,maxspeed,wkt\na,FT,10,0,30,"LINESTRING (0 0, 90 0)"\n'
    'b,B,5,1,,"MULTILINESTRING ((50 -9, 50 70), (0 5, 9 9, 0 5))"',
    "roads.tsv": "from\tto\tlength\tbenefit\na\tb\t5\t1\nb\tc\t7\t0.5",
    "roads.graphml": '<graphml><key id="x" attr.name="x"/><key id="y" attr.name="y"/>'
    '<graph edgedefault="directed"><node id="a"><data key="x">1</data><data key="y">2</data></node>'
    '<node id="b"><data key="x">90</data><data key="y">2</data></node><edge source="a" target="b"/>'
    "</graph></graphml>",
    "roads.osm": '<osm version="0.6"><node id="1" lat="1" lon="1"/><node id="2" lat="1.001" lon="1"/>'
    '<node id="3" lat="1" lon="1.001"/><way id="1"><nd ref="1"/><nd ref="2"/><nd ref="3"/>'
    '<tag k="highway" v="road"/><tag k="maxspeed" v="30"/><tag k="building" v="yes"/></way></osm>',
    "incidents.csv": 'date,time,severity,where\n31/03/2024,2:30,fatal,"(60.17, 24.94)"\n'
    '1 Oct 24,1830,2,"(60.18, 24.95)"',
    "incidents.tsv": "year\tmonth\tday\thour\tx\ty\tweight\n"
    "2024\t3\t31\t2\t10\t20\t1\n2023\t1\t1\t9\t15\t2\t3",
}
_CELLS = ("2024-03-31T02:30:00.5+02:00", "Sun, 3 März 24 6:30 pm EST", "45366.77", "(51°02'53\"N, 114.07 W)")
_CELLS += ("SRID=4326;MULTILINESTRING ((0 0, 1 1))", "0101000020E6100000" + "00" * 16, _POINT, "NE 12°")
_VALUE = re.compile(rb"[-+]?[\w.]+")
_ODD_VALUES = ["", " ", "0", "-1", "90", "180", "1e308", "-1e99", "1e-320", "1e7", "9" * 25, "9" * 400, "nan"]
_ODD_VALUES += ["inf", "null", "true", "[]", "{}", "[[1]]", "²", "٣", "İ", "EMPTY", "\\ud800", "\n", "local"]
SEEDS = {
    "cells": {str(number): text.encode() for number, text in enumerate(_CELLS)},
    "site": {path.name: path.read_bytes() for path in sorted(FORMAT_1.glob("*.*"))},
    "import": {name: text.encode() for name, text in _LISTS.items()},
}


def read_cell(_name, content, _folder):
    text = content.decode(errors="replace")
    for read in (position_cells.pair, words.is_in_use, words.unit_m):
        read(text)
    for read in (words.headings_deg, words.directions, words.severity_weights, position_cells.stated_crs):
        read([text])
    position_cells.shapes(np.array([text], dtype=object))
    vocabulary.fit(text, "cameras", "lat")
    parse_time(text, "Europe/Helsinki")


def read_site(name, content, folder):
    shutil.copytree(FORMAT_1, folder, dirs_exist_ok=True)
    (folder / name).write_bytes(content)
    site = load_site(folder)
    read_sensors(site)
    read_incidents(site)


def read_list(name, content, folder):
    (path := folder / name).write_bytes(content)
    import_files(folder / "site", **{path.stem: path if path.stem == "roads" else [path]})


READERS = {"cells": read_cell, "site": read_site, "import": read_list}


def attempt(target, name, content):
    with TemporaryDirectory() as scratch, suppress(InputError), warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        READERS[target](name, content, Path(scratch))


def main():
    import atheris

    target, names, seen = sys.argv[1], list(SEEDS[sys.argv[1]]), set()
    samples = [bytes([number]) + content for number, content in enumerate(SEEDS[target].values())]
    for module in [module for name, module in sys.modules.items() if name.startswith("scheduler.site")]:
        owners = [module, *(held for held in vars(module).values() if isinstance(held, type))]
        for function in (held for owner in owners for held in vars(owner).values()):
            if hasattr(function, "__code__") and function.__module__ == module.__name__:
                atheris.instrument_func(function)

    def run_one(data):
        """The first byte picks the file. Each place that fails is shown once, and the search goes on."""
        name = names[data[0] % len(names)] if data else names[0]
        try:
            attempt(target, name, data[1:])
        except Exception as error:  # noqa: BLE001
            ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "scheduler" in frame[0]]
            if (place := f"{ours[-1].filename}:{ours[-1].lineno}") not in seen:
                seen.add(place)
                print(f"FOUND {place} {error!r:.200}\n  {(target, name, data[1:])!r}", flush=True)

    def mutate(data, max_size, seed):
        """Most changes of bytes only break the syntax, so mostly swap a whole value instead."""
        if (rng := random.Random(seed)).random() < 0.3:  # libFuzzer drops samples that cover the same code
            data = rng.choice(samples)
        values = list(_VALUE.finditer(data, 1))
        if not values or rng.random() < 0.15:
            return data[:1] + atheris.Mutate(data[1:], max_size - 1)
        old, new = rng.choice(values), rng.choice([rng.choice(values)[0], rng.choice(_ODD_VALUES).encode()])
        return (data[: old.start()] + new + data[old.end() :])[:max_size]

    with TemporaryDirectory() as corpus:
        for sample in samples:
            Path(corpus, str(sample[0])).write_bytes(sample)
        options = ["-timeout=20", "-max_len=2000", "-len_control=0", "-mutate_depth=3"]
        atheris.Setup([sys.argv[0], corpus, *options, *sys.argv[2:]], run_one, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
