"""Long runs of numbers in text, checked by one pattern and converted in one call."""

from __future__ import annotations

import numpy as np

from bugs2x.reading.formats.variables import Array

# Longer spellings come before those that they contain.
WORDS = {"NA_integer_": "nan", "NA_real_": "nan", "NA": "nan", "NaN": "nan", "Inf": "inf", "TRUE": "1", "FALSE": "0"}
NUMERAL = rf"(?:[-+] *+)?+(?:(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+L?+|{'|'.join(WORDS)})(?![\w.])"
NUMBER_ADVICE = "numbers look like 2, -0.5 and 1.0E-6, and a missing value is NA"


def convert(numerals: str) -> Array:
    """`numerals` holds one or more of NUMERAL, with commas or white space between them."""
    for word, spelling in WORDS.items():
        numerals = numerals.replace(word, spelling)
    numerals = numerals.replace("L", "").replace(",", " ")
    for sign in "-+":
        while f"{sign} " in numerals:
            numerals = numerals.replace(f"{sign} ", sign)
    return np.fromstring(numerals, sep=" ")
