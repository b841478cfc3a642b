"""The currencies and units that may stand beside a number, and one name for each."""

import re

PERCENT, CLOCK = "%", "h:mm"
UTC, OFFSET = "UTC", "UTC offset"  # of dates: all that state a zone are at UTC, or some are not

_SIGNS = "[$€£¥₹₩₽₺₪₫₴₦฿₱]|(?:US|AU|CA|HK|MX|NT|NZ|[ACRS])\\$"
_CODES = (
    "AED|ARS|AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|HUF|IDR|INR|JPY|KRW|MXN|NOK|NZD|PLN|RMB|RUB|"
    "SEK|SGD|TRY|USD|ZAR"
)
CURRENCY = rf"{_SIGNS}|{_CODES}|(?:Rs|Rp|kr)\.?|zł|Kč|元|円|원"
_MEASURES = (
    r"kg|mg|lbs?|oz|km|cm|mm|ft|ml|ms|min|kWh|kW|km/h|mph|°[CF]?|m²|m³|sq\.? ?ft|sqm|[KMGT]B|hp|cc"
)
_LETTERS = "g|m|l|s|h|W|V|m2|m3"  # without the space these are codes, such as 4g
FAMILIAR_UNIT = rf" ?(?:%|{CURRENCY}|{_MEASURES})| (?:{_LETTERS})"
ANY_UNIT = rf"{FAMILIAR_UNIT}| ?(?:[A-Za-z/]|[^\x00-\x7f])(?:[A-Za-z/. ]|[^\x00-\x7f])*"

# What follows an amount of money, as in $1.2M, and the exponent that it stands for.
MULTIPLES = {"k": "e3", "m": "e6", "million": "e6", "b": "e9", "bn": "e9", "billion": "e9"}

_SYNONYMS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹", "BRL": "R$", "PLN": "zł"}
_SYNONYMS |= {"lbs": "lb", "sq ft": "sqft", "ft²": "sqft", "m2": "m²", "sqm": "m²", "m3": "m³"}


def unit_name(spelling: str) -> str:
    """The same for lb and lbs, for € and EUR, and for month and Months."""
    name = spelling.replace(".", "").strip()
    if len(name) > 1 and not is_familiar(name):
        name = name.lower()
        name = name.removesuffix("s") if len(name) > 2 and not is_familiar(name) else name
    return _SYNONYMS.get(name, name)


def is_familiar(unit: str) -> bool:
    """An unfamiliar one may be part of a label, as in 12 A or 5 stars."""
    return unit in ("", CLOCK) or re.fullmatch(FAMILIAR_UNIT, " " + unit) is not None


def is_currency(unit: str) -> bool:
    return re.fullmatch(CURRENCY, unit) is not None
