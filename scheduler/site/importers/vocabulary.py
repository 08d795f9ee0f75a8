"""The column names that cities use, in several languages, and how well a heading fits them."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple


class Names(NamedTuple):
    """Words with spaces between them, the likeliest first."""

    whole: str
    """These count if they are the whole heading, but for words such as "camera" or "WGS84"."""
    part: str = ""
    """These also count as one word of a longer heading."""
    never: str = ""


HEADER_SIGNS = ("lat", "lon", "latitude", "longitude", "geometry", "wkt", "length_m", "id", "name", "time")

_SUBJECTS = {
    "cameras": "camera cam cctv camara kamera telecamera webcam device asset unit камера カメラ 카메라",
    "roads": "road street segment seg section link edge centreline centerline physical osm strasse rue voie"
    " calle via rua straat weg tramo",
    "incidents": "incident crash accident collision event crime offense offence unfall accidente incidente",
}
_SHORT_FILLERS = "is de del della la le der du di da do of the in on at m km ft mi deg dd px"
_FILLERS = "wgs84 wgs 84 4326 degrees decimal dec gps geo coordinates coordinate coordenadas coordenada"
_FILLERS += " coordonnees koordinate koordinaatti coords coord koord metres meters feet miles point position"
_FILLERS += " pos geogr geographische"
_SHAPEFILE_HEADING = 10
"""A Shapefile cuts headings to this many characters."""

_POSITION = {
    "lon": Names(
        "",
        "lon longitude lng long longitud longitudine langengrad laengengrad lengtegraad pituusaste lengdegrad"
        " longitudinea dlugosc delka boylam hosszusag bujur долгота довгота μηκος 経度 经度 經度 경도",
    ),
    "lat": Names(
        "",
        "lat latitude latitud latitudine breitengrad breedtegraad leveysaste breddegrad szerokosc sirka enlem"
        " szelesseg lintang широта πλατος 緯度 纬度 위도",
    ),
    "x": Names("east e ost este est lange utmx rdx", "x easting rechtswert ostwert xcoord xgcswgs84"),
    "y": Names("north n nord norte breite utmy rdy", "y northing hochwert nordwert ycoord ygcswgs84"),
    "latlon": Names("", "latlon latlng latlong latitudelongitude yx"),
    "lonlat": Names("", "lonlat lnglat longlat longitudelatitude xy"),
}
AXES = (("x", "y"), ("e", "n"), ("east", "north"), ("ost", "nord"), ("este", "norte"), ("ita", "pohj"))
"""Two headings that differ only by one of these pairs are a position, whatever else they say."""
_GEOMETRY = Names("", "geometry wkt geom shape geometrie geometria point location multilinestring linestring")
_ID = Names(
    "id identifier identifiant code codigo codice codi kod kennung tunnus number numero nummer nr no num ref"
    " key номер 番号 编号 관리번호 objectid fid gid featureid placemarkid globalid",
    "id",
    "name from to",
)
_NAME = Names(
    "name locationname sitename",
    "name nombre nom nome naam namn navn nimi nazwa nazev bezeichnung название 名称 libelle title label"
    " location standort ubicacion localisation emplacement locatie intersection address adresse direccion"
    " endereco indirizzo lokalizacja plats sijainti адрес 位置 description descripcion street road",
    "url file image user owner type id cross second",
)

FIELDS: dict[str, dict[str, Names]] = {
    "cameras": {
        **_POSITION,
        "geometry": _GEOMETRY,
        "id": _ID,
        "name": _NAME,
        "cross_street": Names(
            "", "crossstreet crossroad crossst secondroad secondstreet street2 road2", "id"
        ),
        "kind": Names("", "kind type typ tipo art tyyppi soort rodzaj tipus ptz mobility тип"),
        "online": Names(
            "state etat stato estat tila stan stav durum drift idrift",
            "online status estado statut zustand situacao situacion active activo activa actif aktiv ativo"
            " enabled operational working inservice inuse stat статус состояние 状态 狀態 状態 상태",
            "inactive inactivo inactif inaktiv date time last recording light lamp audio heater wiper",
        ),
        "offline": Names(
            "offline disabled isdisabled isoffline isinactive inactive inactivo inactif inaktiv removed"
            " outofservice decommissioned retired blocked"
        ),
        "heading_deg": Names(
            "view dir angle pan",
            "heading bearing azimuth azimut acimut facing direction orientation orientacion orientacao"
            " orientamento richtung ausrichtung richting riktning suunta kierunek rumbo direcao direzione"
            " направление азимут",
        ),
        "tilt_deg": Names("tilt downtilt pitch tiltangle neigung inclinacion inclinaison"),
        "fov_deg": Names("fov hfov fieldofview fieldview maxfov fovmax horizontalfov viewangle angleview"),
        "min_fov_deg": Names("minfov fovmin minhfov"),
        "pan_min_deg": Names("panmin minpan"),
        "pan_max_deg": Names("panmax maxpan"),
        "slew_dps": Names("slewdps slew panspeed"),
        "width_px": Names("widthpixels imagewidth resolution resolucion auflosung"),
        "height_m": Names(
            "height mountheight mountingheight poleheight altura hauteur hohe hoehe masthohe montagehohe"
            " altezza hoogte"
        ),
        "range_m": Names("range maxrange alcance portee reichweite portata bereik"),
    },
    "incidents": {
        **_POSITION,
        "geometry": _GEOMETRY,
        "time": Names(
            "time datetime timestamp dateandtime fechahora date fecha datum data zeitpunkt aika дата",
            "occurred occurrence occ start begin debut inicio inizio crash accident collision incident",
            "modified updated update edited end closed cleared ende fin",
        ),
        "clock": Names(
            "",
            "time hora heure uhrzeit zeit ora tijd tid kello godzina время hrmn hour stunde ustunde",
            "response duration elapsed",
        ),
        "year": Names("an", "year annee ano anno any jahr jaar vuosi rok"),
        "month": Names("", "month mois mes mese monat maand kuukausi"),
        "day": Names(
            "", "day jour dia giorno tag dag paiva", "week weekday semaine semana setmana settimana"
        ),
        "severity": Names(
            "weight", "severity severe gravedad gravite gravita gravidade schwere lesividad ernst kabco"
        ),
    },
    "roads": {
        "geometry": _GEOMETRY,
        "id": _ID,
        "from": Names("from u source fromid fromjunction node1", "fromnode fnode startnode fromintersection"),
        "to": Names("to v target toid tojunction node2", "tonode tnode endnode tointersection"),
        "from_lon": Names("startlon startlongitude fromlon fromlongitude lon1 x1 startx fromx"),
        "from_lat": Names("startlat startlatitude fromlat fromlatitude lat1 y1 starty fromy"),
        "to_lon": Names("endlon endlongitude tolon tolongitude lon2 x2 endx tox"),
        "to_lat": Names("endlat endlatitude tolat tolatitude lat2 y2 endy toy"),
        "name": Names(
            "fullname namefull fullstreet name stname street road strasse rue voie calle rua straat",
            _NAME.part.partition(" title")[0],
            "from to cross id",
        ),
        "length_m": Names("length len longitud longueur lange laenge lunghezza lengte distance weight"),
        "oneway": Names(
            "dir direction trafdir dirtravel traveldirection trafficdirection sens senscirculation sentido",
            "oneway einbahn sensunique sentidounico sensounico",
        ),
        "benefit": Names("benefit"),
        "value": Names("value", "aadt aawt adt volume dtv tmja imd verkehrsmenge", "year truck heavy"),
        "class": Names(
            "highway fclass", "class classification function category hierarchy nature featurecode type"
        ),
        "stage": Names("stage status lifecycle lifecyclestatus builtstatus constructionstatus"),
        "speed_mps": Names("speedmps"),
        "speed_kph": Names("maxspeed", "kph kmh"),
        "speed_mph": Names("", "mph"),
        "level": Names("level"),
        "bridge": Names("bridge brucke puente pont"),
        "tunnel": Names("tunnel tunel"),
    },
}


def folded(text: str) -> list[str]:
    """A text's words, without letter case or accents."""
    plain = text.casefold().replace("ł", "l").replace("ø", "o").replace("n°", "no ")
    letters = unicodedata.normalize("NFKD", plain)
    return re.findall(r"[^\W_]+", "".join(letter for letter in letters if not unicodedata.combining(letter)))


def has_word(heading: str, word: str) -> bool:
    """A long word is found even where a heading runs its words together."""
    words = folded(heading)
    whole = "".join(words)
    if not word.isascii() or len(word) >= 5 or word in ("name", "aadt", "date", "time"):
        return word in whole
    return word in words or (len(word) == 4 and whole.endswith(word))


def is_ruled_out(heading: str, kind: str, field: str) -> bool:
    return any(has_word(heading, word) for word in folded(FIELDS[kind][field].never))


def fit(heading: str, kind: str, field: str) -> tuple[int, int] | None:
    """How well a heading names a field, higher being better. "Camera ID" beats "ID", which beats a part."""
    heading = heading[:200]
    if is_ruled_out(heading, kind, field):
        return None
    if "_" in field and folded(heading) == folded(field):
        return 4, 0
    names = FIELDS[kind][field]
    bare = "".join(word for word in folded(heading) if word not in _SHORT_FILLERS.split())
    for place, name in enumerate(folded(f"{names.whole} {names.part}")):
        if name in bare and _with_fillers(name, "").fullmatch(bare):
            return 2, -place
        if name in bare and _with_fillers(name, _SUBJECTS[kind]).fullmatch(bare):
            return 3 if place < 3 else 2, -place
    if len(heading) == _SHAPEFILE_HEADING and bare and len(cut := folded(heading)[-1]) >= 3:
        for name in folded(f"{names.whole} {names.part}"):
            if name.startswith(cut) and name != cut and (len(cut) > 3 or len(name) < 9):
                return fit(heading + name.removeprefix(cut), kind, field)
    return next(
        ((1, -place) for place, name in enumerate(folded(names.part)) if has_word(heading, name)), None
    )


def are_axes(east: str, north: str) -> bool:
    """Whether two headings are alike but for their axis, as OS_E and OS_N are."""
    words = folded(east), folded(north)
    if len(words[0]) != len(words[1]):
        return False
    differing = [pair for pair in zip(*words, strict=True) if pair[0] != pair[1]]
    return len(differing) == 1 and (
        differing[0] in AXES or differing[0][1] == differing[0][0].replace("x", "y")
    )


@cache
def _with_fillers(name: str, subjects: str) -> re.Pattern[str]:
    filler = f"(?:{'|'.join(folded(f'{subjects} {_FILLERS}'))}){{0,3}}"
    return re.compile(f"{filler}{name}{filler}")
