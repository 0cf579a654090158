"""Takes secrets and record contents out of text.

Connector options and Flink's configuration are never published at all. This is the second line,
for the text that is: SQL, plan descriptions, names and, on request, error messages.
"""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

MASK = "***"
NUMBER_MASK = "?"

_SECRET_WORDS = (
    r"passw(?:or)?d|pwd|passphrase|secret|token|credential|jaas|auth(?!or(?!iz))|signature|sig\b|user[._-]?info"
    r"|(?:api|access|private|account|license|keystore)[._-]?key"
)
SECRET_KEY = re.compile(_SECRET_WORDS, re.I)
# A value that is never closed runs to the end, so that nothing of it shows.
_VALUE = "|".join(
    (
        r"''(?=[^\s,;&')\]]).*?(?:''|\Z)",  # JAAS inside a SQL string
        r'\\"(?:\\\\\\.|(?!\\").)*(?:\\")?',  # JSON inside a JSON string
        r'"(?:\\.|[^"])*"?',
        r"'(?:\\''|\\.|''|[^'])*'?",
        r"\{(?:\}\}|[^}])*\}?",  # SQL Server
        r"""[^\s,;&'")\]]+""",
    )
)
_SECRET_NAME = rf"(?:{_SECRET_WORDS})[\w.-]{{0,40}}"
# Each pattern's one group is the secret.
_IN_ADDRESSES = (
    re.compile(r"://([^\s/:@]*:\S{0,500}|[^\s/]*)@"),
    re.compile(r"jdbc:oracle:\w{1,20}:(\S{1,500})@", re.I),
    re.compile(rf"{_SECRET_NAME}=({_VALUE})", re.I | re.S),
)
# These would also hit a name such as "tokens: Writer", or a comparison in a plan.
_IN_PROSE = (
    re.compile(r"\b(?:Bearer|Basic) +([\w+/=.~-]{8,})"),
    re.compile(rf"""{_SECRET_NAME}\\?['"]? {{0,40}}[=:] *({_VALUE})""", re.I | re.S),
)

# An unterminated string or comment runs to the end, so that nothing after it shows.
_STRING = r"'(?:[^']|'')*(?:'|\Z)"
_NAME = r"`(?:[^`]|``)*`"
_SQL_TOKEN = re.compile(
    rf"(?P<name>{_NAME})|(?P<string>{_STRING}|\"(?:[^\"]|\"\")*(?:\"|\Z))"
    r"|(?P<comment>(?:--|//)[^\r\n]*|/\*(?!\+).*?(?:\*/|\Z))|\w+|\*/|\S",
    re.S,
)
_PUBLIC_OPTIONS = {"'connector'", "'format'", "'key.format'", "'value.format'", "'topic'"}
_PLAN_NODE = re.compile(r"\w\(\w+=\[")
_PLAN_LITERAL = re.compile(r"(?:(?<![^ (\[{,=])|(?<=16LE)|(?<=[ (\[][xX]))'[^']*'(?![^:,)\] }])")
# Keys, aliases, keywords and numbers: what a plan has between its literals, besides columns.
_PLAN_SYNTAX = re.compile(r"\b\w+=\[|AS [\w$]+|\$\w+|\b(?:[A-Z\d_]+|null|true|false)\b")
_PLAN_DETAILS = (
    (re.compile(r"(hints|partitions)=\[.*", re.S), rf"\1=[{MASK}]"),
    (re.compile(r"(tuples|values)=\[.*", re.S), rf"\1=[{MASK}]"),
)

# Numbers that shape a query, and so are no record's. Every other one is masked.
_SHAPING = r"""
    \b(?:(?:VAR)?(?:CHAR|BINARY)|DEC|DECIMAL|NUMERIC|TIME|TIMESTAMP(?:_LTZ)?|YEAR|DAY|SECOND)
        \s*\(\s*(?:\d{1,5}|2147483647)\s*(?:,\s*\d{1,2}\s*)?\)
    | \d+\s+(?:PRECEDING|FOLLOWING|BUCKETS)\b
"""
_SHAPING_IN_SQL = rf"""{_SHAPING} | {_NAME} | '[^']*'
    | \b(?:LIMIT|INTERVAL|FETCH\s+(?:FIRST|NEXT)|OFFSET)\s+\d+
    | \b(?:GROUP|ORDER)\s+BY\s+\d{{1,3}}\b(?:\s*,\s*\d{{1,3}}\b)*
    | \{{[\d\s,]+\}}
"""
_SHAPING_IN_PLANS = rf"""{_SHAPING} | \d+:INTERVAL | \ \[\d+\]:
    | \b(?:offset|fetch|limit|rankRange|windowBounds|readOrder|size|max_size|slide|step|gap)
        =\[[\w\ ,=-]*\]
    | \w+GroupWindow\('w\$?,\ \w+(?:,\ \d+)+\)
"""
_SHAPING_ARGUMENTS = {
    **dict.fromkeys(("SUBSTRING", "SUBSTR", "PATTERN_QUANTIFIER"), (1, 2)),
    **dict.fromkeys(("SPLIT_INDEX", "REGEXP_EXTRACT"), (2,)),
    **dict.fromkeys(("LAG", "LEAD", "FIRST", "LAST", "PREV", "NEXT", "TIMESTAMPADD"), (1,)),
    **dict.fromkeys(("ROUND", "TRUNCATE", "LEFT", "RIGHT", "LPAD", "RPAD"), (1,)),
    **dict.fromkeys(("SHA2", "TO_TIMESTAMP_LTZ"), (1,)),
}
# A plan prints dates and times without quotes.
_NUMBER = r"""(?P<number>\d{4}-\d\d-\d\d(?:[ T][\d:]{8}(?:\.\d+)?)? | \d\d:\d\d:\d\d(?:\.\d+)?
    | \d+(?:\.\d+)?(?:E[-+]?\d+)?)"""
_STRUCTURE = r"(?P<opening>(?:[^\W\d]\w*\s?)?[(\[]) | [)\],] | [\w$#]+"
_NUMBERS_IN_SQL, _NUMBERS_IN_PLANS = (
    re.compile(f"{shaping} | {_NUMBER} | {_STRUCTURE}", re.I | re.X)
    for shaping in (_SHAPING_IN_SQL, _SHAPING_IN_PLANS)
)


def secret_values(*option_sets: Mapping[str, str]) -> set[str]:
    """The values of options whose names suggest a secret, and the quoted parts of those."""
    found = set()
    for options in option_sets:
        for key, value in options.items():
            if SECRET_KEY.search(key):
                found |= {value, *re.findall(r"""=\s*['"]([^'"]+)['"]""", value)}
            found |= set(re.findall(r"://[^\s/:@]*:([^\s@]+)@", value))
    found |= {quote(value, safe="", errors="replace") for value in found}
    return {value for value in found if len(value) >= 4 and value.lower() not in {"true", "false"}}


class Redactor:
    def __init__(
        self,
        *,
        include_text: bool = False,
        secrets: Iterable[str] = (),
        columns: Iterable[str] = (),
    ) -> None:
        self._columns = set(columns)
        self.include_text = include_text
        self._secrets = sorted(secrets, key=len, reverse=True)

    def text(self, text: str) -> str:
        """Without known secrets, credentials in URIs and whatever follows `password=`."""
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return scrub(text)

    def message(self, message: str | None) -> str | None:
        return self.text(message[:20_000])[:2_000] if message and self.include_text else None

    def plan(self, text: str) -> str:
        """A plan node's description, or the name of a job or an operator."""
        for pattern, replacement in _PLAN_DETAILS[: 1 if self.include_text else None]:
            text = pattern.sub(replacement, text)
        if self.include_text:
            return self.text(text)
        text = self._without_literals(text)
        if node := _PLAN_NODE.search(text):  # a name's own numbers stay
            text = text[: node.start()] + _without_numbers(text[node.start() :], _NUMBERS_IN_PLANS)
        return scrub(text, is_prose=False)

    def _without_literals(self, text: str) -> str:
        """A plan does not escape a quote inside a literal. In doubt, all between quotes goes."""
        between = _PLAN_LITERAL.split(text)
        words = re.findall(r"\w+", _PLAN_SYNTAX.sub(" ", " ".join(between[1:-1])))
        if any("'" in part for part in between) or not self._columns.issuperset(words):
            head, _, rest = text.partition("'")
            # A lone apostrophe is a word's, as in "Ada's job".
            between = [head, rest.rpartition("'")[2]] if "'" in rest else [text]
        return f"'{MASK}'".join(between).replace("_UTF-16LE'", "'")

    def sql(self, sql: str) -> str:
        """Without comments and option values; by default without strings and numbers too."""
        before = ["", ""]

        def redact(token: re.Match[str]) -> str:
            if token["comment"]:
                return " "
            text = self._string(token[0], *before) if token["string"] else token[0]
            before[:] = before[1], token[0]
            return text

        sql = _SQL_TOKEN.sub(redact, sql)
        if not self.include_text:
            sql = _without_numbers(sql, _NUMBERS_IN_SQL)
        return "\n".join(map(str.rstrip, sql.strip().split("\n")))

    def _string(self, literal: str, second_last: str, last: str) -> str:
        if last.upper() == "INTERVAL" and re.fullmatch(r"'[\d .:-]+'", literal):
            return literal
        is_option = last == "=" and (second_last.startswith("'") or SECRET_KEY.search(second_last))
        if self.include_text and (not is_option or second_last in _PUBLIC_OPTIONS):
            return self.text(literal)
        return f"'{MASK}'"


def _without_numbers(text: str, tokens: re.Pattern[str]) -> str:
    calls: list[tuple[str, int]] = []  # each open bracket's function, and its current argument

    def redact(token: re.Match[str]) -> str:
        function, argument = calls[-1] if calls else ("", 0)
        if token["number"]:
            is_small = len(token[0]) <= 3
            shapes = is_small and argument in _SHAPING_ARGUMENTS.get(function, ())
            return token[0] if shapes else NUMBER_MASK
        if token["opening"]:
            calls.append((token[0][:-1].strip().upper(), 0))
        elif calls and token[0] in {")", "]", ","}:
            calls[-1:] = [(function, argument + 1)] if token[0] == "," else []
        return token[0]

    return tokens.sub(redact, text)


def scrub(text: str, *, is_prose: bool = True) -> str:
    """Every pattern sees the whole text, since one's match can end inside another's secret."""
    patterns = _IN_ADDRESSES + (_IN_PROSE if is_prose else ())
    kept, position = [], 0
    for start, end in sorted(m.span(1) for pattern in patterns for m in pattern.finditer(text)):
        if start > position:
            kept.append(text[position:start])
        position = max(position, end)
    return MASK.join([*kept, text[position:]])
