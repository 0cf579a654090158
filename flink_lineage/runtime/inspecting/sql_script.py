"""Splits a SQL script into statements, as Flink's SQL client does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

# A hint is no comment: it has tokens, and a path in one can hold `*/`.
_TOKEN = re.compile(
    r"""(?P<blank>\s+ | (?:--|//)[^\n]* | /\*(?!\+).*?\*/)
      | (?P<quoted>'[^']*' | `[^`]*` | "[^"]*")
      | (?P<unclosed>/\*(?!\+) | ['`"])
      | \w+ | \*/ | .""",
    re.VERBOSE | re.DOTALL,
)


class ScriptError(Exception):
    """The message names the file, the line and the reason."""

    def __init__(self, path: Path, line: int, reason: str) -> None:
        super().__init__(f"{path}:{line}: {reason}")


@dataclass(frozen=True)
class ScriptStatement:
    path: Path
    line: int
    text: str
    words: tuple[str, ...]
    """Its tokens in upper case, without comments. Quoted text is an empty word."""


def read_script(path: Path) -> list[ScriptStatement]:
    """A statement set, in either of its two spellings, is one statement."""
    try:
        script = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ScriptError(path, line, "this is not UTF-8 text. Save the file as UTF-8.") from None
    statements = []
    pieces = _pieces(path, script)
    for piece in pieces:
        text = script[piece.start : piece.end]
        old_spelling = piece.words == ("BEGIN", "STATEMENT", "SET")
        if old_spelling or "STATEMENT SET BEGIN" in " ".join(piece.words):
            last = next((later for later in pieces if later.words == ("END",)), None)
            if last is None:
                raise ScriptError(path, piece.line, "this statement set has no END.")
            opening = "EXECUTE STATEMENT SET BEGIN" + "\n" * text.count("\n")
            text = (opening if old_spelling else f"{text};") + script[piece.end + 1 : last.end]
        statements.append(ScriptStatement(path, piece.line, text.rstrip(), piece.words))
    return statements


class _Piece(NamedTuple):
    """From the first token after one semicolon, up to the next semicolon."""

    start: int
    end: int
    line: int
    words: tuple[str, ...]


def _pieces(path: Path, script: str) -> Iterator[_Piece]:
    words: list[str] = []
    start, first_line, line = 0, 1, 1
    for token in _TOKEN.finditer(f"{script}\n;"):
        if token["unclosed"]:
            raise ScriptError(path, line, f"the {token[0]} that opens here is never closed.")
        if token[0] == ";":
            if words:
                yield _Piece(start, token.start(), first_line, tuple(words))
            words = []
        elif not token["blank"]:
            if not words:
                start, first_line = token.start(), line
            words.append("" if token["quoted"] else token[0].upper())
        line += token[0].count("\n")
