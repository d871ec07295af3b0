"""Recognising credentials by name and in text, and removing them from messages."""

import functools
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from urllib.parse import quote, quote_plus, unquote

REFERENCE = re.compile(r"\$\{env:([A-Za-z_][A-Za-z0-9_]*)\}")
MASK = "***"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = re.compile(r"(passwords?|passwd|passphrase|passcode)$")
_CREDENTIAL = re.compile(
    r"(secrets?|token|credentials?|(api|access|secret|private)keys?|authori[sz]ation)$"
    r"|^(pwd|pw|pass|creds|auth|authentication|bearer|jwt|cookies?|webhook|psk|otp)$"
)
_KEY_KINDS = re.compile(
    r"api|access|secret|private|account|licen[cs]e|subscription|signing|encryption|auth|app"
    r"|application|client|consumer|master|service|ssh|hmac|refresh|bearer|aws|openai|wandb"
)
"""The words before `key`, `keys` or `tokens` that make it a credential."""
_ORDINARY_KINDS = re.compile(
    r"pad|eos|bos|unk|sep|cls|mask|start|stop|end|special|max|min|num|per|base|quote"
    r"|first|second|last|forward|backward|low|high|band|render|single|multi|use|has"
)
"""The words before `token` or `pass` that make it an ordinary setting."""
_SUFFIXES = re.compile(
    r"value|str|string|text|hex|b|base|header|prod|production|dev|test|staging|live|old|new|v"
)
_ABOUT_A_PASSWORD = re.compile(r"file|path|dir|url|name|env|var|len|length|type|policy|prompt")
_ORDINARY_VALUES = re.compile(
    rf"(?i:|none|null|true|false|basic|digest|bearer|oauth2?)|credential\d+.*|{re.escape(MASK)}"
)
_TICKER = re.compile(r"[A-Z]{2,5}(/.*)?")
_RANDOM = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{16}")

_IN_TEXT = [
    re.compile(pattern)
    for pattern in (
        # scheme://user:PASSWORD@host, where the password is not a port followed by a path
        r"://[^\s/:?#\[]*:(?!\d+[/?#'\",;])((?:(?!://|\?\w+=)\S)+)@",
        r"://([\w-]{20,})@",
        r"(?:^|(?<=[\s'\"]))[\w.~-]+:(?!//)(\S+)@(?=[\w~(\[])",  # user:PASSWORD@host
        r"(?:^|jdbc:oracle:\w+:)\w+/(\S+)@(?://|\(|[\w.-]+:\d)",  # Oracle's user/PASSWORD@host:port
        r"\b(?:Bearer |Basic (?![A-Z]?[a-z]+\b))([\w.~+/-]{8,}=*)",
        r"[?&](?i:key|sig|signature|x-amz-signature|x-goog-signature|appid)=([^\s&'\"]{8,})",
        r"hooks\.slack\.com/services/([\w/]+)",
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*-----|\Z))",
        # Tokens with a well-known prefix
        r"(?<![\w-])((?:sk-|[sr]k_live_|[sr]k_test_|gh[pousr]_|github_pat_|glpat-|xox[abps]-|hf_"
        r"|AIza|AKIA)(?=[\w-]*[A-Z0-9])[\w-]{16,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    )
]
_NAME = r"(?<![\w-])(?P<name>[\w-]+)"
_QUOTED = r"'([^']*)'|\"([^\"]*)\""
_ASSIGNMENTS = [
    re.compile(pattern)
    for pattern in (
        rf"{_NAME}(?= *= *(?:{_QUOTED}|\{{([^}}]*)\}}|([^\s;&'\"]+)))",
        rf"{_NAME}(?=['\"] *: *(?:{_QUOTED}))",  # JSON, and the repr of a dict
        r"(?<![\w-])(?P<name>--[\w-]+)(?= +([^\s-]\S*))",
        r"(?m)^(?P<name>[A-Z][\w-]*)(?=: *(?:Bearer |Basic |Token )?([^\s']+)\r?$)",  # a header
    )
]

_SHORTEST_REMEMBERED = 3
_SHORTEST_INSIDE_WORDS = 8
_remembered: dict[str, str] = {}
"""Each value that no message may hold, and what is shown in its place."""


@functools.lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    words = [word.lower() for word in _WORD.findall(name.rpartition(".")[2])]
    while len(words) > 1 and _SUFFIXES.fullmatch(words[-1]):
        words.pop()
    return tuple(words)


@functools.lru_cache(maxsize=4096)
def is_credential_name(name: str) -> bool:
    """Whether a key or a variable is named as credentials are: `db_password`, `X-Api-Key`."""
    *_, before, last = "", "", *_words(name)
    if last in ("token", "pass") and _ORDINARY_KINDS.fullmatch(before):
        return False
    if last in ("key", "keys", "tokens"):
        return bool(_KEY_KINDS.fullmatch(before))
    if (before, last) == ("webhook", "url") or _words(name)[-3:] == ("access", "key", "id"):
        return True
    if any(map(_PASSWORD.search, _words(name))):
        return not _ABOUT_A_PASSWORD.fullmatch(last)
    return bool(_CREDENTIAL.search(last))


def is_credential(name: str, value: object) -> bool:
    """Whether the whole of `value`, set under `name`, is a credential."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if type(value) is int:  # `secret: 42` is a guessing game's setting
        return is_credential_name(name) and (value > 99_999 or _is_password_name(name))
    if not isinstance(value, str):
        return False
    if is_credential_name(name):
        is_ticker = name.lower() == "token" and _TICKER.fullmatch(value)
        return not (is_ticker or _ORDINARY_VALUES.fullmatch(value))
    return _words(name)[-1:] == ("key",) and bool(_RANDOM.search(value))


def _is_password_name(name: str) -> bool:
    return any(_PASSWORD.search(word) or word in ("pwd", "pw") for word in _words(name))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _IN_TEXT:
        yield from (found.span(1) for found in pattern.finditer(text))
    for pattern in _ASSIGNMENTS:
        for found in pattern.finditer(text):
            group = found.lastindex or 0
            if is_credential(found["name"], found[group]):
                yield found.span(group)


def replace_credentials(text: str, replace: Callable[[str], str]) -> str:
    """Apply `replace` to each credential inside a URL, a connection string or a header."""
    if len(text) < _SHORTEST_INSIDE_WORDS or (text.isidentifier() and len(text) < 20):
        return text
    # A reference has a colon and braces of its own, which would be taken for the text's.
    plain = REFERENCE.sub(lambda found: "~" * len(found[0]), text)
    parts, done = [], 0
    for start, end in sorted(_spans(plain), key=lambda span: (span[0], -span[1])):
        if start >= done:
            parts += [text[done:start], replace(text[start:end])]
            done = end
    return "".join([*parts, text[done:]])


def remember(value: str, shown: str = MASK) -> None:
    """Show `shown` in place of `value` in all later messages, however it is quoted there."""
    if len(value) < _SHORTEST_REMEMBERED or _PASSWORD.fullmatch(value) or value == shown:
        return
    escaped = [
        repr(value)[1:-1],
        json.dumps(value)[1:-1],
        repr(value.encode(errors="replace"))[2:-1],
    ]
    in_urls = [encode(value, safe="", errors="replace") for encode in (quote, quote_plus)]
    for spelling in (value, *escaped, *in_urls, unquote(value)):
        if _remembered.get(spelling) != MASK:
            _remembered[spelling] = shown


@functools.lru_cache(maxsize=16)
def matcher(values: tuple[str, ...]) -> re.Pattern[str]:
    """Matches any of `values`, or a reference. A short value matches only as a whole word."""
    choices = [
        re.escape(value)
        if len(value) >= _SHORTEST_INSIDE_WORDS
        else rf"(?<!\w){re.escape(value)}(?!\w)"
        for value in sorted(values, key=len, reverse=True)
    ]
    return re.compile("|".join([REFERENCE.pattern, *choices]))


def redact(text: str) -> str:
    """`text` without the remembered values, or anything else that looks like a credential."""
    text = matcher(tuple(_remembered)).sub(lambda found: _remembered.get(found[0], found[0]), text)
    return replace_credentials(text, lambda found: found if REFERENCE.search(found) else MASK)


def redact_exception(error: BaseException) -> BaseException:
    """Redact an exception and those behind it in place, so that their traceback is safe to show.

    Returns `error`, or a stand-in for it if its message cannot be changed.
    """
    done: dict[int, BaseException] = {}

    def visit(each: BaseException) -> BaseException:
        if id(each) in done:
            return done[id(each)]
        _redact_message(each)
        safe = each
        if (message := redact(str(each))) != str(each):
            safe = Exception(f"{type(each).__name__}: {message}").with_traceback(each.__traceback__)
        done[id(each)] = safe
        if notes := getattr(each, "__notes__", None):
            notes[:] = [redact(str(note)) for note in notes]
        hides_context = each.__suppress_context__
        for name in ("__cause__", "__context__"):
            if (behind := getattr(each, name)) is not None:
                BaseException.__setattr__(safe, name, visit(behind))
        BaseException.__setattr__(safe, "__suppress_context__", hides_context)
        for member in each.exceptions if isinstance(each, BaseExceptionGroup) else ():
            visit(member)
        return safe

    return visit(error)


def _redact_message(error: BaseException) -> None:
    def is_safe(value: object) -> bool:
        return redact(str(value)) == str(value)

    message = redact(str(error))
    if not all(map(is_safe, error.args)):
        args = tuple(x if is_safe(x) else redact(str(x)) for x in error.args)
        BaseException.__setattr__(error, "args", args)
    # What refuses to change must not replace the failure that is being reported.
    for name in ("strerror", "filename", "filename2", "msg", "text"):  # OSError and SyntaxError
        with suppress(AttributeError):
            if not is_safe(value := getattr(error, name)):
                setattr(error, name, redact(str(value)))
    if not is_safe(error):  # it has a `__str__` of its own
        kind = type(error)
        members = {"__str__": lambda _: message, "__module__": kind.__module__, "__slots__": ()}
        with suppress(AttributeError, TypeError):
            error.__class__ = type(kind.__name__, (kind,), members)
