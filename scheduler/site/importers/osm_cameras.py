"""The cameras that are mapped in an OpenStreetMap extract. They may belong to anyone."""

from pathlib import Path

import numpy as np
import shapely

from brb.errors import InputError
from scheduler.site.importers import osm_file
from scheduler.site.importers.formats.source import Source, table_of_records
from scheduler.site.importers.intake import Intake
from scheduler.site.importers.options import Options
from scheduler.site.projection import LON_LAT

_NOTE = "Mapped cameras may belong to others: remove from cameras.csv those that the room does not control."


def mapped_cameras(path: Path, options: Options) -> Intake:
    nodes = osm_file.tagged_nodes(path, "man_made", "surveillance")
    records = [
        {
            "id": f"n{node.id}",
            "name": node.tags.get("name") or node.tags.get("ref"),
            "operator": node.tags.get("operator"),
            "camera:type": node.tags.get("camera:type"),
            "direction": node.tags.get("camera:direction") or node.tags.get("direction"),
            "height": node.tags.get("height"),
        }
        for node in nodes
    ]
    if not nodes:
        raise InputError("no camera is mapped in this extract", "Import the room's own list.", file=path)
    table = table_of_records(path, records)
    table.cells.index = [node.id for node in nodes]
    places = shapely.points(np.array([node.place for node in nodes]).reshape(-1, 2))
    intake = Intake("cameras", Source(table, places, LON_LAT, "node", _NOTE), options)
    is_other = [node.tags.get("surveillance:type", "camera") != "camera" for node in nodes]
    intake.leave_out(np.array(is_other), "it is a guard, a plate reader or a microphone")
    intake.leave_out(np.array([node.tags.get("surveillance") == "indoor" for node in nodes]), "it is indoors")
    return intake
