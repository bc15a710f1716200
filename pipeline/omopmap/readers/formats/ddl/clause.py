"""A statement's tokens, with those in brackets nested."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from omopmap.readers import limits
from omopmap.readers.document import Document

_NESTED_TYPES = ("STRUCT", "MAP", "ARRAY")


@dataclass(slots=True)
class Word:
    """A token, or a pair of brackets with their content."""

    text: str
    keyword: str
    """The text in upper case; `'` for a string, `"` for a quoted name and `(` for brackets."""
    start: int
    end: int
    inner: "list[Word]" = field(default_factory=list)


@dataclass(slots=True)
class Clause:
    """A cursor over some words of a statement, read from left to right."""

    words: Sequence[Word]
    sql: str
    line: int
    """Where the statement starts in its file."""
    at: int = 0

    def __bool__(self) -> bool:
        return self.at < len(self.words)

    def peek(self, ahead: int = 0) -> str:
        i = self.at + ahead
        return self.words[i].keyword if i < len(self.words) else ""

    def take(self, *keywords: str) -> bool:
        """Step over `keywords` if they come next."""
        for i, keyword in enumerate(keywords):
            if self.peek(i) != keyword:
                return False
        self.at += len(keywords)
        return True

    def seek(self, *keywords: str) -> "Clause | None":
        """Return the clause after the next occurrence of `keywords`, or None if there is none."""
        for i in range(self.at, len(self.words)):
            if self.words[i].keyword == keywords[0]:
                rest = Clause(self.words, self.sql, self.line, i)
                if rest.take(*keywords):
                    return rest
        return None

    def word(self) -> str:
        text = self.words[self.at].text if self else ""
        self.at += 1
        return text

    def path(self) -> list[str]:
        """The parts of a dotted name."""
        parts = [self.word()]
        while self.take("."):
            parts.append("" if self.peek() == "." else self.word())
        # BigQuery quotes `project.dataset.table` as one name.
        is_whole = len(parts) == 1 and f"`{parts[0]}`" in self._last_written()
        return parts[0].split(".") if is_whole and parts[0].count(".") == 2 else parts

    def _last_written(self) -> str:
        return "".join(
            self.sql[word.start : word.end] for word in self.words[self.at - 1 : self.at]
        )

    def string(self) -> str:
        """Read the next string literal, joining any pieces that are concatenated."""
        self.take("=")
        pieces = []
        while self.peek() == "'":
            pieces.append(self.word())
            _ = self.take("||") or self.take("+")
        return "".join(pieces).strip()

    def split(self) -> "list[Clause]":
        """Split the remaining words at commas, except those within `STRUCT<a INT, b INT>`."""
        parts: list[list[Word]] = [[]]
        depth = 0
        for word in self.words[self.at :]:
            if word.keyword == "<" and parts[-1] and parts[-1][-1].keyword in _NESTED_TYPES:
                depth += 1
            elif depth:
                depth = max(depth - word.keyword.count(">"), 0)
            if word.keyword == "," and not depth:
                parts.append([])
            else:
                parts[-1].append(word)
        return [Clause(part, self.sql, self.line) for part in parts if part]

    def bracketed(self) -> "list[Clause]":
        """The items in the brackets that come next; none where no brackets do."""
        if not self.take("("):
            return []
        return Clause(self.words[self.at - 1].inner, self.sql, self.line).split()

    def names(self) -> list[str]:
        """The first word of each item in the next brackets, as in `CLUSTERED (id ASC, day)`."""
        while self and self.peek() != "(":
            self.at += 1
        return [item.word() for item in self.bracketed()]


def tokenise(document: Document, sql: str, dialect: str, line: int) -> Clause:
    from sqlglot import TokenError, tokenize

    try:
        tokens = tokenize(sql, dialect)
    except TokenError:
        tokens = []  # The error quotes the text, so it is kept out of the traceback.
    levels = [Word("", "(", 0, len(sql))]
    for token in tokens:
        kind, words = token.token_type.name, levels[-1].inner
        if kind == "L_PAREN":
            words.append(Word("", "(", token.start, token.end + 1))
            levels.append(words[-1])
            if len(levels) > limits.NESTING:
                raise document.too_deep()
        elif kind == "R_PAREN" and len(levels) > 1:
            levels.pop().end = token.end + 1
        elif kind == "IDENTIFIER" or kind.endswith("STRING"):
            mark = '"' if kind == "IDENTIFIER" else "'"
            words.append(Word(token.text, mark, token.start, token.end + 1))
        else:
            # sqlglot makes one token of PRIMARY KEY and the like.
            parts = sql[token.start : token.end + 1].split()
            words += [Word(part, part.upper(), token.start, token.end + 1) for part in parts]
    if not tokens or len(levels) > 1:
        raise document.error(
            "This statement has a bracket or a quotation mark that is not closed.",
            "Complete it, and end each statement with a semicolon.",
            line,
        )
    return Clause(levels[0].inner, sql, line)
