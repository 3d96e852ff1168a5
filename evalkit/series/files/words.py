"""The words and patterns by which cells and column names are recognised."""

import re

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)


def _any_case(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


# Cells. Each pattern is matched against a whole cell.
GAP = _any_case(r"|[-–—*?.]+|[-+]?nan|n/?a|<na>|nat|null|none|missing|mm|#n/a|#[a-z/0]+[!?]")
NUMBER = _any_case(r"[-+−]?(?:[.,]?\d[\d.,'\s]*(?:[ed][-+−]?\d+)?|inf(?:inity)?)")
CLOCK = _any_case(r"\d+:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?")
DATE = _any_case(
    r"(?:\d{4}[-/]\d\d?(?:[-/]\d\d?)?|\d{4}\.\d\d?\.\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|\d\d?/\d{{4}}|\d{{4}}-?q[1-4]|\d{{8}}t\d+z?|\d{{4}}[- ]{MONTH}(?:[- ]\d\d?)?"
    rf"|(?:[a-z]{{3}},? )?(?:\d\d?[- ]?)?{MONTH}[- ]?(?:\d\d?,? )?\d{{2,4}})(?:[t ,_]+\d.*)?"
)
UNIT = _any_case(
    r"[(\[].*[)\]]|.*[°%].*|\w{1,4}/\w{1,3}|deg\w*|units?|[mkcnµ]?[msgvw]|[hk]?pa|[kcf-]|sec|utc"
    r"|yr|mo|dy|hr|mn|ft|psu|ppm|mbar|hz|yyyy-.*"
)

# Column names, as `key` gives them.
PARTS = {
    "year": _any_case("years?|yr|yy|yyyy|jahr|ann[eé]e|a[nñ]o"),
    "month": _any_case("month|mon|mo|mm|mn|mth|monat|mois|mes"),
    "day": _any_case("day|dd|dy|da|tag|jour|d[ií]a"),
    "hour": _any_case("hour|hh|hr|stunde|heure|hora"),
    "minute": _any_case("minute|min|mn|mm|mi"),
    "second": _any_case("second|sec|ss"),
}
RANGES = {
    "year": (-9999, 99999),
    "month": (1, 12),
    "day": (1, 31),
    "doy": (1, 366),
    "hour": (0, 24),
    "minute": (0, 59),
    "second": (0, 60),
}
DAY_OF_YEAR = _any_case("doy|day of year|dayofyear|yday|julian day")
TIME = _any_case(
    r"(?:(?:decimal|dec|elapsed|unix|valid|local|utc|julian|model|sim) ?)?"
    r"(?:time|times|date|year|date ?time|time ?stamp|epoch)"
    r"(?: (?:utc|gmt|local|decimal|s|sec|seconds|ms|min|minutes|h|hours|d|days|years))?"
    r"|t (?:s|sec|ms)|yyyymm(?:dd)?|m?jd|yr|month|day|doy|zeit|datum|jahr|temps|fecha|tiempo"
)
MAYBE_TIME = _any_case(r"t|age|elapsed|(?:year|month|week|day|hour|minute|second)s?|sec|ms")
COUNTER = _any_case(r"index|idx|unnamed: \d+|level 0|row|(?:time ?)?step")
MAYBE_COUNTER = _any_case(r"[nik#]|id|no|nr|obs|sample|record|frame|iter(?:ation)?")
TIME_UNITS = {
    "millisecond": _any_case("ms|milliseconds?"),
    "second": _any_case("s|sec|seconds?"),
    "minute": _any_case("min|minutes?"),
    "hour": _any_case("h|hours?"),
    "day": _any_case("d|days?|doy|m?jd"),
    "week": _any_case("weeks?"),
    "month": _any_case("months?"),
    "year": _any_case("yr|years?"),
}


def split_unit(name: str) -> tuple[str, str]:
    """Split "time (s)" into "time" and "s"."""
    match = re.fullmatch(r"(.+?)\s*[(\[](.*)[)\]]", name)
    return (match[1], match[2]) if match else (name, "")


def key(name: str) -> str:
    """Return a column's name without its unit, and with spaces between its words."""
    return re.sub(r"[\s_./]+", " ", split_unit(name)[0]).strip()


def names_time(name: str) -> bool:
    return name == "t" or any(word.fullmatch(key(name)) for word in (TIME, PARTS["year"], COUNTER))


def is_value(cell: str) -> bool:
    """Is this a number, a date or a time of day?"""
    return bool(NUMBER.fullmatch(cell) or DATE.fullmatch(cell) or CLOCK.fullmatch(cell))


def is_text(cell: str) -> bool:
    return not (is_value(cell) or GAP.fullmatch(cell))
