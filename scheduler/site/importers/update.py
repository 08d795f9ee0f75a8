"""Makes or updates a site from a city's own files."""

from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from scheduler.site.importers import osm, osm_file
from scheduler.site.importers.draft import Draft, flag_text
from scheduler.site.importers.findings import Findings
from scheduler.site.importers.merge import merge
from scheduler.site.model import Site


def import_files(folder: Path, roads: Path) -> tuple[Site, list[Findings]]:
    draft = Draft(folder)
    extract = osm_file.read_extract(roads)
    table, turns, findings = osm.roads_and_turns(extract)
    lines = table["geometry"].to_numpy()
    projection = draft.projection(shapely.get_coordinates(lines))
    table["length_m"] = np.maximum(
        shapely.length(shapely.transform(lines, projection.to_metres)).round(2), 0.01
    )
    value = table.pop("value_per_m") * table["length_m"]
    table["benefit"] = [float(f"{share:.4g}") for share in value / value.max()]
    table["geometry"], table["oneway"] = draft.wkt(lines), flag_text(table["oneway"].to_numpy())
    outlines, found = osm.buildings(extract)
    areas = pd.DataFrame({"id": list(outlines), "geometry": draft.wkt(np.array(list(outlines.values())))})
    draft["roads"], _ = merge(draft["roads"], table)
    draft["turns"], _ = merge(draft["turns"], turns, list(turns))
    draft["obstacles"], _ = merge(draft["obstacles"], areas.assign(properties=""))
    draft.set("name", folder.resolve().name)
    draft.set("credit", osm_file.CREDIT)
    return draft.save([*findings, found]), [*findings, found]
