import numpy as np
import pytest
import shapely
from pyproj import Transformer

from scheduler.site.folder import load_site
from scheduler.site.importers import words

SPOTS = [(-3.7038, 40.4168), (-3.6921, 40.4193), (-3.7112, 40.4237), (-3.6995, 40.4071)]


def listing(header, row, spots=SPOTS):
    return "\n".join([header, *(row.format(n=n, lon=lon, lat=lat) for n, (lon, lat) in enumerate(spots, 1))])


def with_column(heading, *cells):
    rows = [f"{n},{-3.7 + n / 1000:.4f},40.42,{cell}" for n, cell in enumerate(cells, 1)]
    return "\n".join([f"id,lon,lat,{heading}", *rows])


def positions(imported):
    return imported.table("cameras")[["lon", "lat"]].to_numpy()


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Camera ID,Location Name,Location,ID", '0{n},Calle {n},"({lat}, {lon})",x{n}z'),
        ("CAMERAID,CAMERANAME,GPSLAT,GPSLONG", "0{n},Calle {n},{lat},{lon}"),
        ("Código,Ubicación,Latitud,Longitud", "0{n},Calle {n},{lat},{lon}"),
        ("Kamera-Nr.;Standort;Breitengrad;Längengrad", "0{n};Calle {n};{lat};{lon}"),
        ("Identifiant;Libellé;geo_point_2d", "0{n};Calle {n};{lat}, {lon}"),
        ("Номер,Адрес,Долгота,Широта", "0{n},Calle {n},{lon},{lat}"),
        ("编号,点位名称,经度,纬度", "0{n},Calle {n},{lon},{lat}"),
        ("X,Y,OBJECTID,CAM_NO,DESCRIPTION", "{lon},{lat},{n},0{n},Calle {n}"),
        ("id,link,odd header,the_geom", "0{n},http://cam.invalid/{n},Calle {n},POINT Z ({lon} {lat} 3)"),
        ("id,name,where", '0{n},Calle {n},"[{lon}, {lat}]"'),
        ("id,name,g", '0{n},Calle {n},"{{""type"": ""Point"", ""coordinates"": [{lon}, {lat}]}}"'),
        ("id,name,Location 1", '0{n},Calle {n},"{n} Gran Via\nMadrid\n({lat}, {lon})"'),
        ("id,name,LATITUDE,Latitude,LONGITUDE,Longitude", "0{n},Calle {n},{lat},{lat},{lon},{lon}"),
        ("N° caméra;Libellé;X_GPS;Y_GPS", "0{n};Calle {n};{lon};{lat}"),
        ("Nr;Ort;Geogr. Breite;Geogr. Länge", "0{n};Calle {n};{lat};{lon}"),
        ("Ref,Site,OS_N,OS_E", "0{n},Calle {n},{lat},{lon}"),
        ("CAMERA_NUM,CAMERA_LOC,GPS_LATITU,GPS_LONGIT", "0{n},Calle {n},{lat},{lon}"),
        ("OBJECTID,UNITID,NAME,LOCATION,x,y", "{n},0{n},c{n}.jpg,Calle {n},{lon},{lat}"),
        ("id,name,g", "0{n},Calle {n},\"{{'type': 'Point', 'coordinates': ({lon}, {lat})}}\""),
    ],
)
def test_one_list_under_many_headings(imported, header, row):
    imported(cameras=listing(header, row))
    cameras = load_site(imported.site).cameras
    assert [(camera.id, camera.name) for camera in cameras] == [(f"0{n}", f"Calle {n}") for n in (1, 2, 3, 4)]
    assert positions(imported) == pytest.approx(np.array(SPOTS))
    assert "://" not in str(imported.snapshot())


def test_ids_and_names_are_found_by_their_cells(imported):
    found = imported(cameras=listing("Post,EncoderB2,Lat,Lng,port,", "cam{n},Pike @ {n}th,{lat},{lon},8001,"))
    assert found["columns"] == {"lon": "Lng", "lat": "Lat", "id": "Post", "name": "EncoderB2"}


def test_the_same_table_saved_in_other_ways_gives_the_same_site(imported):
    clean = listing("Id,Name,Lon,Lat,Status,Height", "a{n},Sol,{lon},{lat},Active,7.5")
    imported(cameras=clean)
    expected = imported.snapshot()
    header, body = clean.split("\n", 1)
    for variant in (
        clean.replace(",", ";").replace(".", ","),
        clean.replace(",", "\t"),
        f"\ufeff{header.upper()}\n\n{body.replace('Active', 'ACTIVE')}\n,,,,,\n",
        f"Cameras of Madrid\n\n{clean}",
    ):
        imported.site = imported.site.with_name(f"{imported.site.name}+")
        imported(cameras=variant)
        assert imported.snapshot() == expected


def test_degrees_minutes_and_seconds(imported):
    imported(cameras="id;lat;lon\na;40°25′12″N;3° 42' 0'' W\nb;N 40 25,5;3.71 W")
    assert positions(imported) == pytest.approx(np.array([(-3.7, 40.42), (-3.71, 40.425)]))


def test_every_row_is_kept_or_listed(imported):
    bad = ["3.7001,40.4101", "0,0", ",", "n/a,40.4", "-3.7,404.1", "40.41,-3.71", "-3.7,41.4"]
    text = listing("lon,lat,id", "{lon},{lat},a{n}", SPOTS * 3) + "".join(
        f"\n{b},b{n}" for n, b in enumerate(bad)
    )
    found = imported(cameras=f"{text}\n-3.7038,40.4168,a1")
    left_out = {item["place"]: f"{item['reason']}: {item['detail']}" for item in found["left_out"]}
    expected = [
        "longitude has the wrong sign",
        "0, 0",
        "no readable",
        "no readable",
        "off the map",
        "swapped",
    ]
    for row, reason in enumerate([*expected, "far from all", "repeats"], start=14):
        assert reason in left_out[f"row {row}"]
    assert found["kept"] == len(imported.table("cameras")) == 12
    assert len(imported.table("imported/cameras_left_out")) == len(left_out) == 8


def test_a_far_camera_is_kept_on_request(imported):
    assert (
        imported("--keep-far", cameras=listing("lon,lat", "{lon},{lat}", [*SPOTS, (-3.7, 41.4)]))["kept"] == 5
    )


def test_a_second_column_fills_blank_positions(imported):
    imported(cameras='lon,lat,Location\n-3.7,40.4,"(40.4, -3.7)"\n,,"(40.41, -3.71)"')
    assert positions(imported).tolist() == [[-3.7, 40.4], [-3.71, 40.41]]


def test_repeated_ids_stay_apart(imported):
    imported(cameras="id,lon,lat\n05,-3.7,40.4\n05,-3.71,40.4\n,-3.72,40.4")
    assert imported.table("cameras").index.tolist() == ["05", "05-2", "c1"]


@pytest.mark.parametrize(
    ("heading", "cells", "online"),
    [
        (
            "Camera Status,IP Comm Status",
            ["TURNED_ON,ONLINE", "TURNED_ON,NO COMMUNICATION", "VOID,ONLINE"],
            "100",
        ),
        ("État", ["En service", "Hors service", ""], "101"),
        ("Estado", ["Activa", "Inactiva", "Fuera de servicio"], "100"),
        ("Status", ["in Betrieb", "außer Betrieb", "Sonderfall"], "100"),
        ("Disabled", ["False", "True", "False"], "101"),
        ("IS_INACTIVE", ["0", "1", "0"], "101"),
        ("State,Status Date", ["TX,2020-01-01"] * 3, "111"),
        ("Status,Light status", ["In use,Off", "Not in use,On", "No faults,Off"], "101"),
        ("Status", ["Functional", "Non-Functional", "To be installed"], "100"),
        ("SERVSTAT", ["ACTV", "INAC", "A"], "101"),
        ("In use?", ["Yes", "No", "TRUE"], "101"),
    ],
)
def test_status_columns(imported, heading, cells, online):
    imported(cameras=with_column(heading, *cells))
    assert [camera.online for camera in load_site(imported.site).cameras] == [flag == "1" for flag in online]


def test_unknown_statuses_are_told_and_can_be_taught(imported):
    text = with_column("Status", "lit", "dark")
    assert "--online-word" in " ".join(imported(cameras=text)["notes"])
    imported("--online-word", "Lit", cameras=text)
    assert imported.table("cameras")["online"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("texts", "degrees"),
    [
        (
            ["N", "ssw", "North-East", "Westbound", "EB", "looking south", "92.5°"],
            [0, 202.5, 45, 270, 90, 180, 92.5],
        ),
        (["Nordost", "Sud-Ouest", "noroeste", "Süden", "both"], [45, 225, 315, 180, None]),
        (["O", "NO", "W"], [90, 45, 270]),
        (["O", "NO", "E"], [270, 315, 90]),
        (["O", "N"], [None, 0]),
        (["Nordost", "SO"], [45, 135]),
        (["Nord-Ouest", "SO"], [315, 225]),
    ],
)
def test_compass_words(texts, degrees):
    assert words.headings_deg(texts) == degrees


def test_lenses_and_masts_are_read_and_nonsense_is_assumed(imported):
    cells = ["Fixed dome,NE,30,1280x720,90,SE", "PTZ,,-4,4K,900,NW"]
    found = imported(cameras=with_column("Type,Facing,Height (ft),Resolution,FOV,Quadrant", *cells))
    fixed, ptz = load_site(imported.site).cameras
    assert (fixed.is_ptz, fixed.heading_deg, fixed.height_m, fixed.width_px, fixed.fov_deg) == (
        False,
        45,
        9.14,
        1280,
        90,
    )
    assert (ptz.is_ptz, ptz.heading_deg, ptz.width_px) == (True, None, 3840)
    assert {"height_m", "fov_deg"} <= ptz.assumed
    assert "row 3: '900'" in " ".join(found["notes"])


def test_two_readings_are_a_question(imported):
    text = listing("pole_lat,pole_lon,cabinet_lat,cabinet_lon", "{lat},{lon},40.5,-3.8")
    assert '--column lon="pole_lon"' in imported.refusal(cameras=text)
    imported("--column", "lon=Pole Lon", "--column", "cameras.lat=pole_lat", cameras=text)
    assert positions(imported) == pytest.approx(np.array(SPOTS))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--column", "name=Nmae"], "Did you mean 'Name'"),
        (["--column", "nmae=Name"], "Did you mean 'name'"),
        (["--column", "Name"], "names no field"),
        (["--column", "roads.name=Name"], "no 'roads' file"),
        (["--column", "lon=Name", "--column", "lat=Name"], "no readable position"),
        (["--crs", "EPSG:1"], "not a coordinate system"),
        (["--timezone", "Europe/Madird"], "Europe/Madrid"),
        (["--join-m", "nan"], "out of range"),
    ],
)
def test_bad_options(imported, options, message):
    assert message in imported.refusal(*options, cameras=listing("Name,lon,lat", "Sol,{lon},{lat}"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("id,lon,lat\n", "no cameras"),
        ("id,address\n1,Sol", "--column lon="),
        ("lon,lat\n0,0", "0, 0"),
    ],
)
def test_lists_with_nothing_to_import(imported, text, message):
    assert message in imported.refusal(cameras=text)


def test_projected_coordinates_need_a_crs_unless_the_site_shows_it(imported):
    projected = np.column_stack(
        Transformer.from_crs(4326, 25830, always_xy=True).transform(*np.array(SPOTS).T)
    )
    text = listing("id,Coordenada X,Coordenada Y", "p{n},{lon},{lat}", projected)
    assert "--crs" in imported.refusal(cameras=text)
    imported("--crs", "EPSG:25830", cameras=text)
    assert positions(imported) == pytest.approx(np.array(SPOTS), abs=1e-6)
    assert "were read as EPSG" in " ".join(imported("--add", cameras=text.replace("p", "q"))["notes"])
    assert positions(imported)[4:] == pytest.approx(np.array(SPOTS), abs=3e-5)


def test_swapped_columns_and_other_cities_are_noticed(imported):
    imported(cameras=listing("lon,lat", "{lon},{lat}"))
    assert "swapped" in " ".join(imported(cameras=listing("lon,lat", "{lat},{lon}"))["notes"])
    assert positions(imported) == pytest.approx(np.array(SPOTS))
    assert "km from the site" in imported.refusal(cameras="lon,lat\n2.17,41.38")


def test_metres_on_a_plan_make_a_local_site(imported):
    imported(cameras="id,x,y\na,0,0\nb,60,45")
    assert [(camera.x_m, camera.y_m) for camera in load_site(imported.site).cameras] == [(0, 0), (60, 45)]
    assert "the site's are local" in imported.refusal(cameras=listing("lon,lat", "{lon},{lat}"))


@pytest.mark.parametrize("slip", [(3.7001, 40.4101), (-3.7001, -40.4101), (40.4101, -3.7001)])
def test_one_slip_does_not_turn_degrees_into_a_plan(imported, slip):
    found = imported(cameras=listing("X,Y", "{lon},{lat}", [*SPOTS, slip]))
    assert positions(imported) == pytest.approx(np.array(SPOTS))
    assert [(row["place"], "perhaps" in row["detail"]) for row in found["left_out"]] == [("row 6", True)]


def test_a_list_may_straddle_the_date_line(imported):
    imported(roads='wkt\n"LINESTRING (179.9991 -16.8011, -179.9991 -16.8011)"')
    imported(cameras="X,Y\n179.9991,-16.8012\n-179.9991,-16.8012")
    site = load_site(imported.site)
    across_m = 0.0018 * 111_320 * np.cos(np.radians(16.8))
    assert site.roads.length_m[0] == pytest.approx(across_m, rel=0.001)
    assert site.cameras[1].x_m - site.cameras[0].x_m == pytest.approx(across_m, rel=0.001)


def test_crs_overrules_the_guess_of_a_plan(imported):
    imported("--crs", "EPSG:4326", cameras="x,y\n24.9,60.2\n25,60.2")
    assert positions(imported).tolist() == [[24.9, 60.2], [25, 60.2]]


def test_a_plan_measured_in_centimetres_is_still_a_plan(imported):
    imported(cameras="x,y\n1.25,3.55\n18.75,3.55\n9.15,14.05")
    assert load_site(imported.site).projection.is_local


def test_names_stay_text(imported):
    outcome = imported.attempt(cameras='id,name,lon,lat\na,=cmd(),-3.7,40.4\n"[red]\x1b[2J",x,,')
    assert "\x1b" not in outcome.out
    assert "[red]" in outcome.out
    assert imported.table("cameras")["name"]["a"] == "'=cmd()"
    assert load_site(imported.site).cameras[0].name == "=cmd()"


def test_headings_in_an_unknown_language_are_settled_by_the_site_or_asked_about(imported):
    unknown = listing("שם,אורך,רוחב", "Calle {n},{lon},{lat}")
    assert '--column lat="אורך"' in imported.refusal(cameras=unknown)
    imported(cameras=listing("lon,lat", "{lon},{lat}"))
    imported(cameras=unknown)
    assert positions(imported) == pytest.approx(np.array(SPOTS))


def test_a_list_with_no_header_does_not_lose_its_first_row(imported):
    assert "no header" in imported.refusal(cameras=listing("", "{n},Calle {n},{lat},{lon}"))


@pytest.mark.parametrize(
    "text", ["Lat (S),Lon (W)\n33.45,70.65", "Latitud;Longitud\n33°27'S;70°39'O", "y,x\n-33.45,-70.65"]
)
def test_the_hemisphere_in_a_heading_or_a_cell(imported, text):
    assert "33.45°S 70.65°W" in " ".join(imported(cameras=text)["notes"])


def test_a_grid_whose_x_is_north_and_a_wrong_grid(imported):
    east, north = Transformer.from_crs(4326, 2177, always_xy=True).transform(17.03, 51.11)
    text = f"id,X,Y\n1,{north},{east}"
    assert "far outside the area of EPSG:27700" in imported.refusal("--crs", "EPSG:27700", cameras=text)
    imported("--crs", "EPSG:2177", cameras=text)
    assert positions(imported) == pytest.approx(np.array([[17.03, 51.11]]))


def test_projections_that_a_heading_or_postgis_names(imported):
    east, north = Transformer.from_crs(4326, 25830, always_xy=True).transform(*SPOTS[0])
    in_hex = shapely.to_wkb(shapely.set_srid(shapely.Point(east, north), 25830), hex=True, include_srid=True)
    for number, text in enumerate((f"X (EPSG:25830),Y (EPSG:25830)\n{east},{north}", f"id,geom\n1,{in_hex}")):
        imported.site = imported.folder / str(number)
        imported(cameras=text)
        assert positions(imported) == pytest.approx(np.array(SPOTS[:1]))


def test_unreadable_coordinates_are_shown(imported):
    assert "'(79.38)' is not a coordinate" in imported.refusal(cameras="lat,lon\n43.65,(79.38)")


def test_a_web_maps_export_gets_a_hint(imported):
    assert "EPSG:3857, which would put it at 38.88°N" in imported.refusal(cameras="X,Y\n-8575000,4705000")


def test_cross_streets_downtilts_and_megapixels(imported):
    imported(cameras=with_column("MAINROAD,CROSSROAD,Tilt,Resolution", "York,Bay,15,2MP", "York,,0,8 MP"))
    rows = imported.table("cameras")[["name", "tilt_deg", "width_px"]].to_numpy().tolist()
    assert rows == [["York / Bay", -15, 1920], ["York", 0, 3840]]


def test_a_dome_that_is_said_not_to_move_is_fixed(imported):
    imported(cameras=with_column("Camera Type,PTZ", "Dome,No", "Dome,Yes", "Bullet,", "Dome,"))
    assert imported.table("cameras")["kind"].tolist() == ["fixed", "ptz", "fixed", "ptz"]


@pytest.mark.parametrize(
    ("heading", "cell", "is_told"),
    [("Height", "25", True), ("Height", "8m", False), ("Height (ft)", "25", False), ("height_m", "8", False)],
)
def test_a_height_that_could_be_in_feet_is_pointed_out(imported, heading, cell, is_told):
    assert ("names no unit" in " ".join(imported(cameras=with_column(heading, cell))["notes"])) == is_told
