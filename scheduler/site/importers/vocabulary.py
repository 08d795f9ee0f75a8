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
    "cameras": "camera cam cctv camara kamera telecamera webcam device asset камера カメラ 카메라",
    "roads": "road street segment seg section link edge strasse rue voie calle via rua straat weg tramo",
    "incidents": "incident crash accident collision event crime offense offence unfall accidente incidente",
}
_SHORT_FILLERS = "is de del della la le der du di da do of the in on at m ft deg dd px"
_FILLERS = "wgs84 wgs 84 4326 degrees decimal dec gps geo coordinates coordinate coordenadas coordenada"
_FILLERS += " coordonnees koordinate koordinaatti coords coord koord metres meters feet point position pos"

_POSITION = {
    "lon": Names(
        "",
        "lon longitude lng long longitud longitudine langengrad laengengrad lengtegraad pituusaste lengdegrad"
        " dlugosc delka boylam долгота довгота 経度 经度 經度 경도",
    ),
    "lat": Names(
        "",
        "lat latitude latitud latitudine breitengrad breedtegraad leveysaste breddegrad szerokosc sirka enlem"
        " широта 緯度 纬度 위도",
    ),
    "x": Names("east e ost este est lange utmx rdx", "x easting rechtswert ostwert xcoord xgcswgs84"),
    "y": Names("north n nord norte breite utmy rdy", "y northing hochwert nordwert ycoord ygcswgs84"),
    "latlon": Names("", "latlon latlng latlong latitudelongitude yx"),
    "lonlat": Names("", "lonlat lnglat longlat longitudelatitude xy"),
}
_GEOMETRY = Names("", "geometry wkt geom shape geometrie geometria point location multilinestring linestring")
_ID = Names(
    "id identifier identifiant code codigo codice kennung tunnus number numero nummer nr no num ref key"
    " номер 番号 编号 관리번호 objectid fid gid featureid placemarkid globalid",
)
_NAME = Names(
    "name locationname sitename",
    "name nombre nom nome naam namn navn nimi nazwa nazev bezeichnung название 名称 libelle title label"
    " location standort ubicacion localisation emplacement locatie intersection address adresse direccion"
    " endereco indirizzo адрес description descripcion",
    "url file image user owner type",
)

FIELDS: dict[str, dict[str, Names]] = {
    "cameras": {
        **_POSITION,
        "geometry": _GEOMETRY,
        "id": _ID,
        "name": _NAME,
        "kind": Names("", "kind type typ tipo art tyyppi soort ptz mobility тип"),
        "online": Names(
            "state etat stato tila stan",
            "online status estado statut zustand situacao active activo activa actif aktiv ativo enabled"
            " operational working inservice статус состояние 状态",
            "inactive inactivo inactif inaktiv",
        ),
        "offline": Names(
            "offline disabled isdisabled isoffline isinactive inactive inactivo inactif inaktiv removed outofservice"
        ),
        "heading_deg": Names(
            "view dir angle pan",
            "heading bearing azimuth azimut acimut facing direction orientation orientacion orientacao"
            " orientamento richtung ausrichtung richting riktning suunta kierunek rumbo direcao direzione"
            " направление азимут",
        ),
        "tilt_deg": Names("tilt pitch tiltangle neigung inclinacion inclinaison"),
        "fov_deg": Names("fov hfov fieldofview fieldview maxfov fovmax horizontalfov viewangle angleview"),
        "min_fov_deg": Names("minfov fovmin minhfov"),
        "pan_min_deg": Names("panmin minpan"),
        "pan_max_deg": Names("panmax maxpan"),
        "slew_dps": Names("slewdps slew panspeed"),
        "width_px": Names("widthpixels imagewidth resolution resolucion auflosung"),
        "height_m": Names(
            "height mountheight mountingheight poleheight altura hauteur hohe hoehe altezza hoogte"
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
        "year": Names("year an annee ano anno any jahr jaar vuosi rok"),
        "month": Names("month mois mes mese monat maand kuukausi"),
        "day": Names("day jour dia giorno tag dag paiva"),
        "severity": Names("weight", "severity gravedad gravite gravita gravidade schwere lesividad ernst"),
    },
    "roads": {
        "geometry": _GEOMETRY,
        "id": _ID,
        "from": Names("from u source fromnode fnode startnode fromnodeid fromid fromjunction node1"),
        "to": Names("to v target tonode tnode endnode tonodeid toid tojunction node2"),
        "name": Names(
            "name fullname stname street road strasse rue voie calle rua straat",
            _NAME.part.partition(" title")[0],
            "from to cross",
        ),
        "length_m": Names("length len longitud longueur lange laenge lunghezza lengte distance"),
        "oneway": Names(
            "dir direction trafdir dirtravel sens sentido",
            "oneway einbahn sensunique sentidounico sensounico",
        ),
        "benefit": Names("benefit"),
        "value": Names("value", "aadt aawt adt volume dtv tmja imd verkehrsmenge", "year truck heavy"),
        "class": Names("highway fclass class type"),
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
    letters = unicodedata.normalize("NFKD", text.casefold().replace("ł", "l").replace("ø", "o"))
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
    return next(
        ((1, -place) for place, name in enumerate(folded(names.part)) if has_word(heading, name)), None
    )


@cache
def _with_fillers(name: str, subjects: str) -> re.Pattern[str]:
    filler = f"(?:{'|'.join(folded(f'{subjects} {_FILLERS}'))}){{0,3}}"
    return re.compile(f"{filler}{name}{filler}")
