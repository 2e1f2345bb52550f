"""What OpenBUGS refuses and bugs2x's own reader lets pass. OpenBUGS cannot be installed for the tests."""

import re

from bugs2x.analysis.calls import dialect_of_call
from bugs2x.errors import Source
from bugs2x.reading.building import walk
from bugs2x.reading.parser import parse_model
from bugs2x.reading.syntax import Assignment, Call, Distributed, Empty, For, Number, Ref

TRUNCATED = ("dnorm", "dt", "dexp", "dweib", "dbeta", "dbin", "dpois", "dflat")
NEVER_CENSORED = ("dunif", "dbern", "dcat", "dflat", "dtrap")


def parts(*roots):
    return [part for part, _ in walk(filter(None, roots))]


def is_plain(argument):
    is_signed = isinstance(argument, Call) and argument.name == "neg" and isinstance(argument.args[0], Number)
    return is_signed or isinstance(argument, Ref | Number | None)


def is_arithmetic(*exprs):
    return all(part.name in ("+", "-", "*", "/", ":") for part in parts(*exprs) if isinstance(part, Call))


def breaks_a_rule(part):
    match part:
        case Call():
            return dialect_of_call(part) == "jags"
        case Number():
            return not re.fullmatch(r"\d{1,9}|\d*\.\d*(E[+-]?\d+)?", part.span.text)
        case Ref():
            return not is_arithmetic(*part.indices)
        case For():
            return not is_arithmetic(part.values)
        case Assignment() | Distributed() if any(isinstance(index, Empty) for index in parts(part.target)):
            return True
        case Distributed(_, law, None):
            return not all(map(is_plain, law.args))
        case Distributed(_, law, bounds):
            takes_bounds = law.name in TRUNCATED if bounds.kind == "T" else law.name not in NEVER_CENSORED
            return not takes_bounds or not all(map(is_plain, (*law.args, bounds.lower, bounds.upper)))
    return False


def openbugs_complaints(code):
    text = parse_model(Source("model.txt", code), "openbugs")
    found = [part.span.text for part in parts(*text.model_block) if breaks_a_rule(part)]
    return [*found, "the syntax of JAGS"] if text.syntax_of == "jags" or text.data_block else found
