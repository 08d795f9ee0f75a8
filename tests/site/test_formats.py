import bz2
import json
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pyogrio.raw
import pytest
import shapely
from pyproj import Transformer

from scheduler.site.folder import load_site
from scheduler.site.incidents import read_incidents

SPOTS = np.array([(24.94, 60.17), (24.944, 60.171), (24.95, 60.168)])
FIELDS = {
    "id": ["007", "008", "010"],
    "name": ["Töölö", "A & B", "Kamppi"],
    "time": ["2024-03-15T18:30:00"] * 3,
}
POINTS, LINES = (
    shapely.points(SPOTS),
    shapely.linestrings(np.stack([SPOTS, np.roll(SPOTS, 1, axis=0)], axis=1)),
)
DRIVERS = {".shp": "ESRI Shapefile", ".gpkg": "GPKG", ".geojson": "GeoJSON", ".kml": "LIBKML"}


def write_with_gdal(path, shapes, **options):
    crs = "EPSG:4326" if path.suffix == ".kml" else "EPSG:3067"
    projected = shapely.transform(
        shapes, Transformer.from_crs(4326, crs, always_xy=True).transform, interleaved=False
    )
    columns = [np.array(cells, dtype=object) for cells in FIELDS.values()]
    options |= {"driver": DRIVERS[path.suffix], "geometry_type": shapes[0].geom_type, "crs": crs}
    pyogrio.raw.write(path, shapely.to_wkb(projected), columns, list(FIELDS), **options)
    return path


def zipped(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def written(folder, suffix, shapes):
    folder.mkdir()
    path = folder / f"list{suffix}"
    if suffix == ".xlsx":
        pd.DataFrame(FIELDS | {"shape": shapely.to_wkt(shapes)}).to_excel(path, index=False, startrow=2)
    elif suffix in DRIVERS:
        write_with_gdal(path, shapes)
    else:
        write_with_gdal(path.with_suffix({".zip": ".shp", ".kmz": ".kml"}[suffix]), shapes)
        zipped(path, **{f"../export/{part.name}": part.read_bytes() for part in folder.iterdir()})
    return path


@pytest.mark.parametrize("suffix", [*DRIVERS, ".xlsx", ".zip", ".kmz"])
def test_every_kind_from_every_format(imported, suffix):
    points, lines = (
        written(imported.folder / name, suffix, shapes) for name, shapes in (("p", POINTS), ("l", LINES))
    )
    imported(roads=lines, cameras=points)
    assert imported.table("roads")["name"].to_dict() == dict(zip(FIELDS["id"], FIELDS["name"], strict=True))
    imported(incidents=points)
    site = load_site(imported.site)
    assert [(camera.id, camera.name) for camera in site.cameras] == list(
        zip(FIELDS["id"], FIELDS["name"], strict=True)
    )
    assert imported.table("cameras")[["lon", "lat"]].to_numpy() == pytest.approx(SPOTS, abs=1e-7)
    assert site.roads.length_m.sum() == pytest.approx(1320, abs=2)
    assert read_incidents(site).times.tolist() == [pd.Timestamp("2024-03-15 18:30Z")] * 3


def test_layers_are_chosen_by_shape_or_by_name(imported):
    city = write_with_gdal(imported.folder / "city.gpkg", LINES, layer="streets")
    write_with_gdal(city, POINTS, layer="cctv")
    imported(roads=city, cameras=city)
    write_with_gdal(city, POINTS, layer="lamps")
    assert "'cctv', 'lamps'. Choose one with --layer" in imported.refusal(cameras=city)
    assert "Did you mean 'cctv'" in imported.refusal("--layer", "ctv", cameras=city)
    assert imported("--layer", "CCTV", cameras=city)["kept"] == 3


def test_sheets_that_are_not_read_are_named(imported):
    with pd.ExcelWriter(path := imported.folder / "book.xlsx") as book:
        for name, spots in (("North", SPOTS[:1]), ("South", SPOTS[1:])):
            pd.DataFrame(spots, columns=["lon", "lat"]).to_excel(book, sheet_name=name)
    assert "not 'South'" in " ".join(imported(cameras=path)["notes"])
    assert imported("--layer", "south", cameras=path)["kept"] == 2


def test_kml_as_exporters_bend_it(imported):
    text = """
    <?xml version="1.0"?><k:kml xmlns:k="urn:k"><Folder><Placemark>
      <ExtendedData><Data name="Numero"><Value>06303</Value></Data></ExtendedData>
      <Point><coordinates> -3.68, 40.46, 10 </coordinates></Point></Placemark></Folder>
    <Folder><k:Placemark><description><![CDATA[<tr><td>Numero</td> <td>00042</td></tr>]]></description>
      <MultiGeometry><Point><coordinates>-3.69,40.47</coordinates></Point></MultiGeometry></k:Placemark>
    <Placemark><name>Legend</name></Placemark></Folder></k:kml>"""
    found = imported(cameras=imported.file(text, "list.KML"))
    assert imported.table("cameras").index.tolist() == ["06303", "00042"]
    assert found["left_out"][0]["place"] == "placemark 3"


def test_json_records_and_features_without_a_place(imported):
    records = [{"id": n, "latitude": str(lat), "longitude": lon} for n, (lon, lat) in enumerate(SPOTS)]
    assert imported(cameras=imported.file(json.dumps(records), "list.json"))["kept"] == 3
    features = [
        {"id": 7, "geometry": shape and shape.__geo_interface__} for shape in (POINTS[0], None, LINES[0])
    ]
    found = imported(cameras=imported.file(json.dumps({"features": features}), "list.geojson"))
    assert [item["place"] for item in found["left_out"]] == ["feature 2", "feature 3"]


def test_graphml_as_osmnx_saves_it(imported):
    graph = nx.MultiDiGraph(crs="epsg:4326")
    graph.add_nodes_from((node, {"x": str(lon), "y": str(lat)}) for node, (lon, lat) in enumerate(SPOTS))
    for start, end in ((0, 1), (1, 0)):
        graph.add_edge(start, end, osmid="[1, 2]", oneway="False", highway="primary", name="['Ring', 'Kehä']")
    bend = "LINESTRING (24.944 60.171, 24.95 60.171, 24.95 60.168)"
    graph.add_edge(
        1, 2, osmid="3", oneway="True", highway="residential", geometry=bend, maxspeed="36", tunnel="yes"
    )
    nx.write_graphml(graph, path := imported.folder / "city.graphml")
    assert not imported(roads=path)["left_out"]
    roads = load_site(imported.site).roads
    assert (roads.junctions, roads.names) == (("0", "1", "2"), ("Kehä", ""))
    assert (roads.oneway.tolist(), roads.level.tolist(), roads.speed_mps[1]) == ([False, True], [0, -1], 10)
    assert roads.length_m == pytest.approx([248.5, 667.3], abs=0.5)
    assert roads.benefit[0] == 1


ENTITIES = '<!DOCTYPE k [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><kml>&b;</kml>'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.kml", ENTITIES, "entities are not allowed"),
        ("a.kml", "<a>" * 5000, "nested past the limit"),
        ("a.kml", "<kml><Placemark></kml>", "line 1"),
        ("a.graphml", '<?xml version="1.0" encoding="none"?><a/>', "not readable GraphML"),
        ("a.geojson", "[" * 200_000, "nested too deeply"),
        ("a.geojson", '{"features": 3}', "not a list of features"),
        ("a.gpkg", "<OGRVRTDataSource/>", "not a .gpkg file"),
        ("a.gpkg", "SQLite format 3\0 and no more", "cannot be read"),
        ("a.shp", "\0\0\x27\x0a", ".dbf"),
        ("a.zip", "PK", "cannot be unpacked"),
        ("a.osm.gz", "plain", "cannot be unpacked"),
        ("a.osm.pbf", "plain", "not readable OpenStreetMap"),
        ("a.osm", '<osm version="0.6"/>', "no road for cars"),
        ("a.xlsx", "id,x,y", "workbook"),
        ("a.xls", "id,x,y", ".xlsx"),
        ("a.csv", "wkt\n" + "GEOMETRYCOLLECTION (" * 5000, "no lines"),
    ],
    ids=lambda value: value[:20].strip("\0"),
)
def test_damaged_and_hostile_files(imported, name, content, message):
    (path := imported.folder / name).write_bytes(content.encode())
    told = imported.refusal(roads=path)
    assert message in told
    assert str(path) in told


def test_compressed_bombs_are_refused(imported):
    filler = b" " * 30_000_000
    (extract := imported.folder / "a.osm.bz2").write_bytes(bz2.compress(filler[:5_000_000]) * 2000)
    archives = [zipped(imported.folder / name, **{"doc.kml": filler}) for name in ("a.kmz", "a.xlsx")]
    for bomb in (extract, *archives):
        assert "unpacks past the limit" in imported.refusal(roads=bomb)


def test_a_file_past_the_size_limit_is_not_read(imported, monkeypatch):
    monkeypatch.setattr("brb.files.MEGABYTE", 1)
    assert "past the limit of 500 MB" in imported.refusal(cameras=imported.file("x" * 501, "a.kml"))


@pytest.mark.parametrize(
    "document",
    [
        {"meta": {}, "result": {"cameras": [{"id": 7, "at": {"latitude": 60.17, "longitude": 24.94}}]}},
        {"type": "Feature", "id": 7, "geometry": {"type": "Point", "coordinates": ["24.94", "60.17"]}},
        [{"id": 7, "type": "dome", "location": {"type": "Point", "coordinates": [24.94, 60.17]}}],
        {
            "spatialReference": {"wkid": 102100, "latestWkid": 3857},
            "features": [{"attributes": {"OBJECTID": 7}, "geometry": {"x": 2776308.1, "y": 8437684.2}}],
        },
    ],
)
def test_json_as_web_services_give_it(imported, document):
    imported(cameras=imported.file(json.dumps(document), "cameras.json"))
    assert imported.table("cameras").loc["7", ["lon", "lat"]].tolist() == pytest.approx(SPOTS[0], abs=1e-5)


def test_a_workbook_that_opens_with_notes(imported):
    with pd.ExcelWriter(path := imported.folder / "register.xlsx") as workbook:
        pd.DataFrame({"Latitude and longitude of our cameras": ["2024"]}).to_excel(workbook, index=False)
        cameras = pd.DataFrame(SPOTS, columns=["Long.", "Lat."])
        cameras.to_excel(workbook, sheet_name="Data", index=False, startrow=3, startcol=1)
    assert imported(cameras=path)["kept"] == 3


def test_a_geopackages_key_is_an_id(imported):
    path, options = imported.folder / "a.gpkg", {"geometry_type": "Point", "crs": "EPSG:4326"}
    ids = [np.array([11, 25, 32])]
    pyogrio.raw.write(
        path, shapely.to_wkb(POINTS), ids, ["cam_id"], layer_options={"FID": "cam_id"}, **options
    )
    imported(cameras=path)
    assert imported.table("cameras").index.tolist() == ["11", "25", "32"]


def test_kml_with_attributes_as_lines_of_its_description(imported):
    text = """<kml><Placemark><description><![CDATA[Location: Quay<br><b>Status</b>: Offline<br/>]]>
    </description><Point><coordinates>24.94,60.17</coordinates></Point></Placemark></kml>"""
    imported(cameras=imported.file(text, "a.kml"))
    assert imported.table("cameras")[["name", "online"]].to_numpy().tolist() == [["Quay", False]]


def test_an_undirected_graph_keeps_its_one_way_street_and_its_length(imported):
    graph = nx.MultiGraph()
    graph.add_nodes_from([("a", {"lon": 24.94, "lat": 60.17}), ("b", {"lon": 24.944, "lat": 60.171})])
    graph.add_edge("a", "b", **{"oneway": "True", "from": "b", "to": "a", "length": 300})
    nx.write_graphml(graph, path := imported.folder / "a.graphml")
    imported(roads=path)
    roads = imported.table("roads")[["from", "to", "oneway", "length_m"]]
    assert roads.to_numpy().tolist() == [["b", "a", True, 300]]
