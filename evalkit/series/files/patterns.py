"""The patterns by which cells and column names are recognised. Most match a whole text."""

import re
from functools import partial

_any_case = partial(re.compile, flags=re.IGNORECASE)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"(?:{'|'.join(_MONTHS)})(?:r?uary|ch|il|e|y|ust|t|(?:tem|o|em)ber)?"
# A season such as DJF is dated by its middle month, and a quarter by its first.
SEASONS = {"djfmamjjasondj"[month - 1 : month + 2]: month for month in range(1, 13)}
SEASONS |= {"winter": 1, "spring": 4, "summer": 7, "autumn": 10, "fall": 10}
SEASONS |= {"q1": 1, "q2": 4, "q3": 7, "q4": 10}
# Hours east of UTC. Names that several regions use have their North American meaning.
ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2}
ZONES |= {"EEST": 3, "AST": -4, "ADT": -3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7}
ZONES |= {"MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "AEST": 10, "AEDT": 11}

# Cells.
UNSTORED = "#FORMULA!"  # stands for a workbook's formula whose result was never stored
COMMENT = re.compile(r"[^\S\n]*+(?:#(?!N/A|[A-Z/0]+[!?]|[,;\t])|%|//|!)+")
GAP = _any_case(r"|[-–—*?.]+|[-+]?nan|n/?a|<na>|nat|null|none|missing|mm|#n/a|#[a-z/0]+[!?]")
NUMBER = _any_case(r"[-+−]?(?:[.,]?\d[\d.,．'\s]*(?:[ed][-+−]?\d+)?|inf(?:inity)?)")
AMBIGUOUS_NUMBER = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
MISTYPED = re.compile(r"(?<![\w.])\d+(?:[.,．]\d|-\d+-\d)")  # finds a number or a date in text
CLOCK = _any_case(r"\d+:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?")
ZONE = re.compile(rf"(?:UTC|GMT)?([-+])(\d\d):?(\d\d)?|{'|'.join(ZONES)}")
DATE = _any_case(
    r"(?:\d{4}[-/]\d\d?(?:[-/]\d\d?)?|\d{4}\.\d\d?\.\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|\d\d?/\d{{4}}|\d{{4}}[- ]?q[1-4]|\d{{8}}t\d+z?|\d{{4}}[- ]{MONTH}(?:[- ]\d\d?)?"
    rf"|(?:[a-z]{{3}},? )?(?:\d\d?[- ]?)?{MONTH}[- ]?(?:\d\d?,? )?\d{{2,4}})(?:[t ,_]+\d.*)?"
)
UNIT = _any_case(
    r"[(\[].*[)\]]|.*[°%].*|\w{1,4}/\w{1,3}|deg\w*|units?|[mkcnµ]?[msgvw]|[hk]?pa|[kcf-]|sec|utc"
    r"|yr|mo|dy|hr|mn|ft|cfs|psu|ppm|mbar|hz|volts?|yyyy-.*"
)

# Column names, as `bare_name` gives them. Each part of a date has its names and its range.
DATE_PARTS = {
    "year": (_any_case("years?|yr|yy|yyyy|jahr|ann[eé]e|a[nñ]o"), -9999, 99999),
    "month": (_any_case("month|mon|mo|mm|mn|mth|monat|mois|mes|quarter|qtr"), 1, 12),
    "day": (_any_case("day|dd|dy|da|tag|jour|d[ií]a|doy|day ?of ?year|yday|julian day"), 1, 366),
    "hour": (_any_case("hour|hh|hr|stunde|heure|hora"), 0, 24),
    "minute": (_any_case("minute|min|mn|mm|mi"), 0, 59),
    "second": (_any_case("second|sec|ss"), 0, 60),
}
STATED_UNIT = re.compile(r"(?<=\S)\s*[(（\[](.*)[)）\]]$")  # finds the unit in "flow (m3/s)"
YEAR = DATE_PARTS["year"][0]
TIME = _any_case(
    r"(?:(?:decimal|dec|elapsed|unix|valid|local|utc|julian|model|sim|mess) ?)?"
    r"(?:time|times|date|datum|year|date ?time|time ?stamp|epoch)"
    r"(?: (?:utc|gmt|local|decimal|s|sec|seconds|ms|min|minutes|h|hours|d|days|years))?"
    rf"|t (?:s|sec|ms)|yyyymm(?:dd)?|m?jd|zeit|temps|fecha|tiempo|{YEAR.pattern}"
)
MAYBE_TIME = _any_case(r"t|age|elapsed|(?:year|month|week|day|hour|minute|second)s?|doy|sec|ms")
COUNTER = _any_case(r"index|idx|unnamed: \d+|level 0|row|(?:time ?|global )?step")
MAYBE_COUNTER = _any_case(r"[nik#]|id|no|nr|obs|sample|record|frame|iter(?:ation)?")
WALL_CLOCK = _any_case(r"(?:wall ?time|(?:wall ?)?clock).*|runtime|(?:relative|cpu|train\w*) time")
IDENTIFIER = _any_case(r"(?:.+ |.+(?-i:[a-z](?=I)))?id|(?:station|stn|site|serial)(?: no| number)?")
ISSUE_TIME = _any_case(r"(?:init|issue|origin|ref|base|run|start|created|forecast ref).*")
TIME_UNITS = {"ms": "millisecond", "s": "second", "sec": "second", "min": "minute", "h": "hour"}
TIME_UNITS |= {"d": "day", "doy": "day", "jd": "day", "mjd": "day", "yr": "year"}
TIME_UNITS |= {u + s: u for u in (*TIME_UNITS.values(), "week", "month") for s in ("", "s")}


def bare_name(name: str) -> str:
    """Return a column's name without its unit, and with spaces between its words."""
    return re.sub(r"[\s_./]+", " ", STATED_UNIT.sub("", name)).strip()


def month_number(cell: object) -> int | None:
    """Return 1 to 12 for the name of a month, a season or a quarter."""
    name = str(cell).strip(" .").lower()
    return _MONTHS.index(name[:3]) + 1 if re.fullmatch(MONTH, name) else SEASONS.get(name)


def spelled_role(cell: str) -> str | None:
    """Return "date", "clock", "zone" or "month name" if that is what a cell spells."""
    # Z and WEST are likelier to name a component or a site, and +12 to be a number.
    if ZONE.fullmatch(cell) and cell not in ("Z", "WEST") and not NUMBER.fullmatch(cell):
        return "zone"
    role = "date" if DATE.fullmatch(cell) else "clock" if CLOCK.fullmatch(cell) else None
    return "month name" if month_number(cell) else role


def names_time(name: str) -> bool:
    """Is this, beyond doubt, the name of a time or of a count of the rows?"""
    return name == "t" or any(words.fullmatch(bare_name(name)) for words in (TIME, COUNTER))


def is_value(cell: str) -> bool:
    """Is this a number, a date or a time of day?"""
    return bool(NUMBER.fullmatch(cell) or DATE.fullmatch(cell) or CLOCK.fullmatch(cell))


def is_text(cell: str) -> bool:
    return not (is_value(cell) or GAP.fullmatch(cell))
