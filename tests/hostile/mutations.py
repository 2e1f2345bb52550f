"""Random damage to a file: to its bytes, to its words, or to one of the files that are packed inside it."""

import bz2
import gzip
import io
import lzma
import re
import zipfile

from bugs2x.language.distributions import DISTRIBUTIONS
from bugs2x.language.functions import FUNCTIONS

WORD = re.compile(rb"[A-Za-z.][\w.]*|\d+\.?\d*(?:[eE][-+]?\d+)?|<-|\s+|.", re.DOTALL)
NUMBERS = b"0 1 2 3 7 -1 0.5 1.5 -0.0 1.0E-320 1e308 1e999 2000000000 9007199254740993 1e19 NA".split()
OPERANDS = b"(%s) -%s %s[] %s[1] %s[,] %s[2:1] %s:3 1:%s c(%s,1) sum(%s) %s*0 1/%s %s-1 length(%s) rep(%s,2)".split()
SYMBOLS = [
    *rb"( ) [ ] { } , ; : ~ <- = + - * / ^ %*% < >= == && # /* */ ` \ $ . ... [] () T(,) I(,1) C(0,) %% ```".split(),
    *b"model data var for in END NULL TRUE Inf NaN null 1L list( c( structure( .Dim= .Data= function( paste(".split(),
    *(text.encode() for text in "\"'\n\r\t \0\x0c\x1a\x85\xa0\xb2\xe9\u0663\u2028\u2212\u201c\ufeff\U0001f600"),
    *(b'"""', b'""', b"\xff", b"\\u{d800}", b"\\ud800", b"9" * 5000, b"for (i in 1:2) {"),
]
CALLED = [sorted(name.encode() for name in table if name[0].isalpha()) for table in (FUNCTIONS, DISTRIBUTIONS)]
INTEGERS = [n.to_bytes(4, order, signed=True) for n in (0, 1, -1, 2**31 - 1, -(2**31)) for order in ("big", "little")]


def mutated(content, other, rng):
    """`other` is a file to take pieces from."""
    if zipfile.is_zipfile(io.BytesIO(content)) and rng.random() < 0.7:
        return _in_archive(content, other, rng)
    for _ in range(rng.choice((1, 1, 2, 2, 3, 5))):
        is_binary = b"\0" in content
        mutation = rng.choices((_bytes, _lines, _any_word, _like_word), (8, 0, 1, 1) if is_binary else (2, 1, 4, 4))[0]
        content = mutation(content or b" ", other, rng)
    if rng.random() < 0.01:
        packed = rng.choice((lambda text: gzip.compress(text, mtime=0), bz2.compress, lzma.compress))(content)
        return rng.choice((packed, _bytes(packed, other, rng)))
    return content


def _bytes(content, other, rng):
    start, length, elsewhere = rng.randrange(len(content)), rng.choice((1, 1, 4, 30)), rng.randrange(len(other))
    piece = content[start : start + length]
    new, end = rng.choice(
        [
            (bytes([content[start] ^ 1 << rng.randrange(8)]), start + 1),
            (rng.randbytes(length), start + length),
            (rng.choice(INTEGERS), start + 4),
            (b"", start + length),
            (b"", len(content)),
            (piece * rng.choice((2, 3, 200)), start + length),
            (other[elsewhere : elsewhere + 10 * length], start),
        ]
    )
    return content[:start] + new + content[end:]


def _lines(content, other, rng):
    lines = content.splitlines(keepends=True)
    at = rng.randrange(len(lines))
    lines[at : at + 1] = rng.choice(
        [[], [lines[at], rng.choice(lines)], [lines[at], rng.choice(other.splitlines(True))]]
    )
    return b"".join(lines)


def _any_word(content, other, rng):
    words = WORD.findall(content)
    at = rng.randrange(len(words))
    words[at : at + rng.randrange(2)] = [rng.choice(rng.choice(([b""], SYMBOLS, SYMBOLS, NUMBERS, words)))]
    return b"".join(words)


def _like_word(content, other, rng):
    """A number, a name or a function for another, which often leaves a valid file with another meaning."""
    words = WORD.findall(content)
    places = [at for at, word in enumerate(words) if word[:1].isalnum() and word not in (b"model", b"for", b"in")]
    if not places:
        return content
    operands = [words[at] for at in places if words[at + 1 : at + 2] != [b"("]] or NUMBERS
    at = rng.choice(places)
    if words[at + 1 : at + 2] == [b"("]:
        words[at] = rng.choice(CALLED[words[at].startswith(b"d")])
    else:
        words[at] = rng.choice([rng.choice(NUMBERS), rng.choice(operands), rng.choice(OPERANDS) % words[at]])
    return b"".join(words)


def _in_archive(content, other, rng):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result := io.BytesIO(), "w") as new:
        chosen = rng.choice([name for name in old.namelist() if not re.search("theme|docProps", name)])
        for member in old.infolist():
            part = old.read(member)
            new.writestr(member, mutated(part, other, rng) if member.filename == chosen else part)
    return result.getvalue()
