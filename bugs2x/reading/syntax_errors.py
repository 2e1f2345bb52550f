"""Turns the token at which parsing stopped into a cause and a remedy."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator

from lark import Token

from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.split_words import split_words
from bugs2x.reading.tokens import span_of

CLOSERS = {"(": ")", "[": "]", "{": "}"}
RELATIONS = ("~", "<-")
CHOOSE = "choose between values with step(x) or equals(x, y), or in JAGS with ifelse(condition, a, b)"
LOOP = "a loop is written `for (i in 1:N) { ... }`"
NAMES = "a name is a letter from A to Z, then letters, digits, `.` and `_`"
STATEMENT = "a statement is `node ~ distribution(...)` or `node <- expression`"
BOUNDS = "bounds follow a distribution and have two sides, as in `dnorm(0, 1) T(0, )`"
NO_TEXT = "a model holds no text; remove the quotes"
FOREIGN_WORDS = {
    "if": CHOOSE,
    "else": CHOOSE,
    "while": LOOP,
    "function": "write the function's body where it is used",
    "return": STATEMENT,
}
FOREIGN_SYMBOLS = {
    "%%": "for the remainder write `a - b * trunc(a / b)`",
    "%/%": "for whole division write `trunc(a / b)`",
    "%in%": "compare with each value, as in `equals(x, 1) + equals(x, 2)`",
    "%": "the only operator with `%` is the matrix product `%*%`",
    "!": "for `not x` write `1 - x`, and for a factorial `exp(logfact(n))`",
    "&": "write `&&`, or multiply the conditions",
    "|": "write `||`, or take the `max` of the conditions",
    "?": CHOOSE,
    "$": "pass each column as a variable of its own",
    '"': NO_TEXT,
    "'": "for a transpose write `t(M)` in JAGS; " + NO_TEXT,
    "_": NAMES,
    ".": NAMES,
    "\N{REPLACEMENT CHARACTER}": "retype it, or save the file with the encoding UTF-8",
}


def explain(source: Source, tokens: list[Token], position: int) -> BadInput:
    """`tokens[position]` cannot follow those before it; a position past the end means that more were needed."""
    return next(_Failure(source, tokens, position).causes())


def _ends_value(token: Token) -> bool:
    return token.type in ("NAME", "NUMBER") or token in (")", "]")


def _starts_value(token: Token) -> bool:
    return token.type in ("NAME", "NUMBER") or token == "("


class _Failure:
    def __init__(self, source: Source, tokens: list[Token], position: int) -> None:
        self.source, self.tokens, self.position = source, tokens, position
        self.found, self.previous = self.token(position), self.token(position - 1)
        self.opener_of: dict[int, int] = {}
        self.unclosed: list[int] = []
        for index, token in enumerate(tokens[:position]):
            if token in CLOSERS:
                self.unclosed.append(index)
            elif token in CLOSERS.values():
                self.opener_of[index] = self.unclosed.pop()
        innermost = self.unclosed[-1] if self.unclosed else -1
        self.opener, self.owner = self.token(innermost), self.token(innermost - 1)
        self.in_brackets = self.opener in ("(", "[")
        self.in_arguments = self.opener == "[" or (self.opener == "(" and self.owner.type in ("NAME", "BOUND"))
        # Where the name, element or call that precedes the failure begins.
        self.operand = self.opener_of.get(position - 1, position) - 1

    def token(self, index: int) -> Token:
        return self.tokens[index] if 0 <= index < len(self.tokens) else Token("NOTHING", "")

    def error(self, token: Token, message: str, advice: str) -> BadInput:
        end = len(self.source.text.rstrip())
        return BadInput(message, span_of(self.source, token) if token else Span(self.source, end, end), advice)

    def causes(self) -> Iterator[BadInput]:
        """The most specific come first."""
        if error := split_words(self.source, self.tokens, self.found, self.in_arguments):
            yield error
        yield from self.other_languages()
        yield from self.brackets()
        yield from self.loops_and_bounds()
        yield from self.relations()
        yield from self.operands()
        yield self.error(self.found, f"unexpected `{self.found}`" if self.found else "the text ends early", STATEMENT)

    def other_languages(self) -> Iterator[BadInput]:
        found, previous = self.found, self.previous
        for word in (self.token(self.operand), self.owner, found):
            if word in FOREIGN_WORDS:
                yield self.error(word, f"BUGS has no `{word}`", FOREIGN_WORDS[word])
        if found in FOREIGN_SYMBOLS:
            yield self.error(found, f"`{found}` is not part of BUGS", FOREIGN_SYMBOLS[found])
        if found.type == "STRAY":
            name = unicodedata.name(found[0], f"U+{ord(found[0]):04X}").lower()
            advice = NAMES if found.isalpha() else "remove it, or retype it as a plain ASCII character"
            yield self.error(found, f"the character `{found}` ({name}) is not part of BUGS", advice)
        if found == "/" and (previous == "/" or not self.in_brackets):
            yield self.error(found, "unexpected `/`", "a comment starts with `#`")
        if found == "=" and self.in_brackets and self.owner.type != "FOR":
            yield self.error(found, "unexpected `=`", "give arguments in order, without names; compare with `==`")
        if found == "[" and previous in (")", "]", "["):
            advice = "write `M[i, j]`, and give the result of a function a name before you index it"
            yield self.error(found, "only a name can be indexed, with one pair of brackets", advice)

    def brackets(self) -> Iterator[BadInput]:
        found, opener = self.found, self.opener
        if found in (")", "]") and not self.in_brackets:
            yield self.error(found, f"this `{found}` closes nothing", "remove it, or add the bracket that it closes")
        if self.in_brackets:
            closer = CLOSERS[opener]
            if found in (")", "]") and found != closer:
                yield self.error(found, f"expected `{closer}`, found `{found}`", f"close the `{opener}` first")
            if found == "<-" and self.is_closed_later():
                yield self.error(found, "`<-` is an assignment", "to compare with a negative number, write `< -`")
            if not self.is_closed_later():
                yield self.error(opener, f"this `{opener}` is never closed", f"add the missing `{closer}`")
        elif opener and not found:
            yield self.error(self.brace_left_open(), "this `{` is never closed", "add the missing `}`")

    def is_closed_later(self) -> bool:
        """Whether the innermost bracket closes before the next statement starts."""
        depth = 1
        for token in self.tokens[self.position :]:
            depth += (token in ("(", "[")) - (token in (")", "]"))
            if not depth or token in ("{", "}", "~"):
                break
        return not depth

    def brace_left_open(self) -> Token:
        """A loop whose `}` stands to the left of its `for` has probably taken an outer block's brace."""
        for closer, opener in self.opener_of.items():
            if self.tokens[closer] == "}" and opener - 1 in self.opener_of:
                keyword = self.tokens[self.opener_of[opener - 1] - 1]
                if (self.tokens[closer].column or 0) < (keyword.column or 0):
                    return self.tokens[opener]
        return self.opener

    def loops_and_bounds(self) -> Iterator[BadInput]:
        found = self.found
        if self.token(self.operand).type == "FOR":
            yield self.error(found, "the body of a loop needs braces", LOOP)
        if self.previous == "for" or found.type == "IN" or (self.in_brackets and self.owner.type == "FOR"):
            yield self.error(found, f"unexpected `{found}`: this is not the head of a loop", LOOP)
        if found.type == "BOUND":
            yield self.error(found, f"`{found}(` cannot stand here", f"{BOUNDS}; for an indicator use step(x)")
        if self.owner.type == "BOUND" and found in (",", ")"):
            yield self.error(found, f"`{self.owner}(` takes a lower and an upper bound", BOUNDS)
        if self.token(self.operand) == "T" and self.previous == "]" and self.token(self.operand - 1) == ")":
            yield self.error(self.token(self.operand), "bounds take round brackets", BOUNDS)
        if found == "{":
            yield self.error(found, "a `{` can only open the model or a loop", "remove it and its `}`")

    def relations(self) -> Iterator[BadInput]:
        found, operand, leader = self.found, self.token(self.operand), self.token(self.operand - 1)
        if self.in_brackets:
            return
        if self.previous == "~" or (leader == "~" and self.previous.type == "NAME"):
            advice = "write it with its arguments, as in `dnorm(0, 1)`; to define a node by a formula, use `<-`"
            yield self.error(self.tokens[self.position - 1], "expected a distribution after `~`", advice)
        if found in (*RELATIONS, "=") and leader not in ("", "{", "}", ";") and not _ends_value(leader):
            if leader.line != found.line:
                yield self.missing_value(leader)
            yield self.error(found, f"unexpected `{found}`", "a statement has one `~` or `<-`, with a node on its left")
        if found == "~" and self.previous == ")":
            advice = f"give the distribution to a new node: `z ~ ...` and `{operand}(...) <- z`"
            yield self.error(operand, f"`{operand}(...)` cannot stand on the left of `~`", advice)
        if leader == "~" and found not in ("", ",") and not _starts_value(found):
            advice = "give the distribution to a new node, and compute with that node"
            yield self.error(found, "a distribution cannot be part of an expression", advice)
        if found == ";" and self.previous in (";", "{", "}"):
            yield self.error(found, "a `;` can only follow a relation", "remove it")
        if found == ",":
            yield self.error(found, "unexpected `,`", "statements need no commas between them, and decimals take a `.`")
        if operand.type == "NAME" and (leader in ("{", "}", ";") or _ends_value(leader)):
            if _ends_value(leader) and leader.line == operand.line and self.token(self.operand - 2) != "~":
                yield self.missing_operator(leader, operand)
            yield self.error(
                operand, f"expected `~` or `<-` after `{operand}`", f"{STATEMENT}; a comment starts with `#`"
            )

    def operands(self) -> Iterator[BadInput]:
        found, previous = self.found, self.previous
        if _ends_value(previous):
            if _starts_value(found):
                yield self.missing_operator(previous, found)
            if found.type == "COMPARE" or found == "<":
                yield self.error(found, "comparisons cannot be chained", "write `a < b && b < c`")
            if found == ":":
                yield self.error(found, "a range has two ends and no step", "write `from:to`")
            if found == ",":
                yield self.error(found, "unexpected `,`", "a function's name is missing before the `(`")
        elif found == "+" and previous not in ("{", "}", ";"):
            yield self.error(found, "`+` needs a value on its left", "remove it")
        elif previous and previous not in ("{", "}", ";"):
            yield self.missing_value(previous)

    def missing_value(self, symbol: Token) -> BadInput:
        return self.error(symbol, f"a value is missing after `{symbol}`", "add the value, or remove the symbol")

    def missing_operator(self, left: Token, right: Token) -> BadInput:
        if left.type == "NUMBER" and right.type == "NAME" and left.end_pos == right.start_pos:
            advice = "numbers look like 2, 0.5 and 1.0E-6, and a product needs its `*`"
            return BadInput(f"`{left}{right}` is not a number or a name", span_of(self.source, left, right), advice)
        if self.in_arguments:
            return self.error(right, f"a comma is missing before `{right}`", "add `,`, or an operator such as `*`")
        return self.error(right, f"an operator is missing before `{right}`", "a product needs its `*`")
