"""The graphs and cities that the patrol benchmarks read."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from scheduler.site.folder import load_site
from scheduler.site.importers.options import Options
from scheduler.site.importers.update import import_files

GRAPHS = ("gdb1", "example", "cumberland", "sleeping_giant", "egl-g1-A")
CITIES = {
    "West Oakland": "West-Oakland.osm.bz2",
    "Monaco": "monaco.osm.gz",
    "Campo Grande": "campo-grande.osm.gz",
}


def read_site(data, name):
    with TemporaryDirectory() as scratch:
        if name in CITIES:
            return import_files(Path(scratch, "site"), data / "osm" / CITIES[name], (), (), Options())[0]
        shutil.copyfile(data / "graphs" / f"{name}.csv", Path(scratch, "roads.csv"))
        Path(scratch, "site.toml").write_text('crs = "local"', encoding="utf-8")
        return load_site(scratch)
