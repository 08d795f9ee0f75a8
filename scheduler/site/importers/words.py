"""What the words in a city's cells mean: states, kinds of camera, compass points, severities."""

import re
from collections.abc import Collection

from brb.spelling import parse_number
from scheduler.site.importers.vocabulary import folded

# A word that ends in * stands for all that start so.
_NO = "no n false f 0 not non nein nicht nee niet ei nej nao nie нет не"
_YES = "yes y true t 1 x si sim oui ja kylla tak да"
_NEGATIONS = f"{_NO} hors fuera fora fuori ausser buiten sin sem sans ohne pois kein*"
_FAULTS = "fault* fail* broken error* defect* defekt* gestort storung* storing averia* panne guast* 故障"
_OUT_OF_USE = (
    f"{_NEGATIONS} {_FAULTS} off offline out outsvc down dead void closed inac* inaktiv* inativ* inattiv*"
    " inoper* disab* discon* descon* deslig* decommission* deactiv* deaktiv* desactiv* desativ* disattiv*"
    " unavail* unreachable remov* retir* abandon* cancel* suspend* desired planned propos* pending future be"
    " awaiting construction bau geplant projet proyect* implanta* previst* maint* manten* prevu* manuten*"
    " wartung repair* baja apagad* spent* nieczyn* nieaktyw* неактив* отключ* 离线 離線 停止 고장"
)
_IN_USE = (
    f"{_YES} on online up ok good live use activ* actv actif actief aktiv* aktyw* ativ* attiv* enabled"
    " operat* operac* working running connected conectad* available existing installed commissioned normal"
    " service insvc servicio servei servizio betrieb gebruik drift function* funcion* fonction* funzion*"
    " czynn* sprawn* ligad* encendid* kaytossa linea ligne актив* работа* 在线 正常 정상"
)
_STATE_BY_LETTER = {"a": True, "i": False}
_PTZ = "ptz pan dome domo movil mobile motoris* motoriz* schwenk* orientable brandeggi* panning obrot*"
_PTZ += " поворот*"
_FIXED = (
    "fixed fix fixe fixa fixo fija fijo fissa fisso fest* static* estatic* statisch* bullet vast* kiintea"
    " stala stacjonarn* стационар*"
)
_SEVERITIES = {
    1: f"{_NO} none possible slight minor light low damage dommages pdo leve leger* lieve leicht* licht*",
    10: "fatal* killed death* dead mortal* mortel* fallecid* tue* todlich* getotet* dodelijk*",
    3: "serious* severe major high incapacitating grave* schwer* ernstig* hospitalis*",
    2: "moderate medium nonfatal nonincapacitating",
}
_SEVERITY_BY_KABCO = {"k": 10, "a": 3, "b": 2, "c": 1, "o": 1}
_NOT_FOR_CARS = (
    "footway footpath path pathway cycleway bikeway steps stairs escalier pedestrian walkway sidewalk trail"
    " sentier track bridleway corridor platform rail railway railroad ferry river creek shoreline"
)
_MAIN_ROADS = "motorway trunk primary secondary tertiary arterial collector freeway expressway interstate"
_PERHAPS_MAIN = "major main principal* highway autoroute autobahn autopista autovia haupt* bundesstr*"
"""These count unless another word says otherwise, as in "Major Shoreline"."""
_UNBUILT = "proposed planned future unbuilt paper vacated abandoned retired demolished razed projete* geplant"
_STRUCTURES = (
    "bridge* viaduct* overpass flyover elevated movable aqueduct boardwalk cantilever trestle brucke puente"
    " pont tunnel* tunel underpass underground covered passage protector"
)
_SIDE_STREETS = "unclassified residential living service local alley laneway"
_METRES_BY_UNIT = {"km": 1000, "mi": 1609.344, "miles": 1609.344, "ft": 0.3048, "feet": 0.3048, "'": 0.3048}
_COMPASS_WORDS = {
    "n": "north northern nord norden norte noord norr pohjoinen",
    "s": "south southern sud suden sued sur sul zuid syd etela",
    "e": "east eastern est este leste ost osten oost ita",
    "w": "west western westen ouest oeste ovest vast vest lansi",
}
_LETTER_BY_WORD = {word: letter for letter, words in _COMPASS_WORDS.items() for word in words.split()}
_COMPASS_WORD = re.compile("|".join(sorted(_LETTER_BY_WORD, key=len, reverse=True)))
_POINTS = ("n", "nne", "ne", "ene", "e", "ese", "se", "sse", "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw")
_SPELT_TOGETHER = {"noroeste": "nw", "noreste": "ne", "suroeste": "sw", "sureste": "se"}


def _says(text: str, listed: str) -> bool:
    stems = tuple(word[:-1] for word in listed.split() if word.endswith("*"))
    return any(word in listed.split() or word.startswith(stems) for word in folded(text))


def yes_or_no(text: str) -> bool | None:
    word = " ".join(folded(text.removesuffix(".0")))
    return True if word in _YES.split() else False if word in _NO.split() else None


def is_in_use(status: str) -> bool | None:
    """None if the status is no word that is known."""
    if not any(letter.isalpha() for letter in status):
        return yes_or_no(status)
    if (whole := " ".join(folded(status))) in ("n a", *_STATE_BY_LETTER):
        return _STATE_BY_LETTER.get(whole)
    words = re.sub(r"\d", " ", status)
    if len(folded(words)) == 2 and _says(folded(words)[0], _NEGATIONS) and _says(words, _FAULTS):
        return True  # "no faults"
    return False if _says(words, _OUT_OF_USE) else True if _says(words, _IN_USE) else None


def camera_kind(text: str) -> str:
    """ "ptz", "fixed", or blank. A "fixed dome" is fixed."""
    is_denied = _says(text, "non not no") and _says(text, "ptz")
    return "fixed" if is_denied or _says(text, _FIXED) else "ptz" if _says(text, _PTZ) else ""


def severity_weights(texts: Collection[str]) -> list[int | None]:
    """Words, or the letters of North America's KABCO scale."""
    letters = [text.casefold() for text in texts]
    if {"k", "o"} & set(letters) and {"a", "b", "c"} & set(letters):
        return [_SEVERITY_BY_KABCO.get(letter) for letter in letters]
    return list(map(_severity_weight, letters))


def _severity_weight(text: str) -> int | None:
    """The first word that tells decides: "no injury" is slight, and "fatal, no seat belt" is not."""
    words = re.sub(r"non\W(?=fatal|incap)", "non", re.sub(r"\d", " ", text))
    weights = (
        weight for word in folded(words) for weight, listed in _SEVERITIES.items() if _says(word, listed)
    )
    return next(weights, 2 if _says(words, "injur*") else None)


def unit_m(text: str) -> float:
    """The metres in the unit that a heading or cell names. With none, 1."""
    named = re.findall(r"[a-z]+|'", text.casefold())
    return next((_METRES_BY_UNIT[word] for word in named if word in _METRES_BY_UNIT), 1)


def names_a_length(text: str) -> bool:
    return unit_m(text) != 1 or _says(re.sub(r"\d", " ", text), "m metre* meter* metro*")


def road_class(text: str) -> str:
    """ "main", "side", "no road" for what a car cannot drive, or blank."""
    classes = {"main": _MAIN_ROADS, "side": _SIDE_STREETS, "no road": _NOT_FOR_CARS}
    is_main = _says(text, _PERHAPS_MAIN) or folded(text) in (["a", "road"], ["b", "road"])
    return next((name for name, listed in classes.items() if _says(text, listed)), "main" * is_main)


def is_unbuilt(text: str) -> bool:
    return _says(text, _UNBUILT) or "notbuilt" in "".join(folded(text))


def is_structure(text: str) -> bool | None:
    """What a cell under "bridge" or "tunnel" says: a yes or no, a kind of structure, or its number."""
    if not text or _says(text, f"{_NO} none grade ground surface"):
        return False
    return True if yes_or_no(text) or _says(text, _STRUCTURES) or (parse_number(text) or 0) > 0 else None


def headings_deg(texts: Collection[str]) -> list[float | None]:
    """Degrees or compass points. O is east beside a W or an Ost, and west beside an E or an Ouest."""
    points = [_compass_letters(text) for text in texts]
    written = " ".join("".join(folded(text)) for text in texts)
    is_east = bool(re.search(r"ost|\b[nso]*w[nsow]*\b", written))
    is_west = bool(re.search(r"ouest|oeste|ovest|\b[nso]*e[nsoe]*\b", written))
    o_means = "o" if is_east == is_west else "e" if is_east else "w"
    points = [point.replace("o", o_means) for point in points]
    return [
        22.5 * _POINTS.index(point)
        if point in _POINTS
        else parse_number(re.sub(r"°|deg\w*", "", text.lower()))
        for text, point in zip(texts, points, strict=True)
    ]


def _compass_letters(text: str) -> str:
    whole = re.sub("^(facing|looking|towards?)|(bound|wards?|facing|b)$", "", "".join(folded(text)))
    return _SPELT_TOGETHER.get(whole) or _COMPASS_WORD.sub(lambda word: _LETTER_BY_WORD[word[0]], whole)


def directions(texts: Collection[str]) -> list[int | None]:
    """1 if driven only as drawn, -1 if only against it, 0 both ways. Beside a B, F and T are from and to."""
    known: dict[str, int | None] = dict.fromkeys(
        ("ft", "w", "with", "forward", "positive", "oneway", "direct", "unique"), 1
    )
    known |= dict.fromkeys(("tf", "a", "against", "backward", "negative", "reverse", "inverse"), -1)
    known |= dict.fromkeys(("", "b", "both", "twoway", "tw", "2", "double", "doble", "bothways"), 0)
    words = ["".join(word for word in folded(text.removesuffix(".0")) if word != "sens") for text in texts]
    if "b" in words:
        known |= {"f": 1, "t": -1}
    elif "w" in words:  # New York's with, against and two-way; alone, a W might be west
        known |= {"t": 0} if "t" in words or "a" in words else {"w": None}
    return [
        -1 if parse_number(text) == -1 else known.get(word, {True: 1, False: 0, None: None}[yes_or_no(text)])
        for text, word in zip(texts, words, strict=True)
    ]
