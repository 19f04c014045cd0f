"""Telling a URL from a path, and keeping its secrets out of sight."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus

STORES = ("s3", "gs", "az")

_SCHEME = re.compile(r"([A-Za-z][\w+.-]+)://")
_PARTS = re.compile(
    r"(?s)(?:([^:/]*)(?::(.*?))?@(?=[^@/?]*(?:/[^@?]*)?(?:\?[\w.-]+=|$)))?([^?]*)\??(.*)"
)
"""The login ends at the first @ that a host, a path and any options follow."""
_PORT = re.compile(r"\d+(?:/[^@?]*)?\?[\w.-]+=")
"""What seems a password in host:5432/shop?user=a@b."""
_SECRET_NAME = re.compile(
    r"(?i)pass|pwd|secret|token|credential|key(?<!sslkey)$|odbc_connect|^sig$"
)
# A path that was made from a URL has lost one of the slashes.
_IN_TEXT = re.compile(r"[A-Za-z][\w+.-]+:/+(?:[^\s:/]*:[^\n]*@)?[^\s\"']*(?<![.,:)])")
_LOGIN = re.compile(r"(?is)(?:password|passwd|pwd|secret|token)\s*=|(?<!^[a-z]):(?!//).*@")
"""A Windows drive's colon does not count."""


class Url(NamedTuple):
    scheme: str
    user: str
    password: str
    place: str
    """The host, port and path."""
    options: list[str]
    """Each as name=value."""

    @classmethod
    def of(cls, text: str) -> "Url | None":
        """A password may hold @ or /, as people type it."""
        if not (scheme := _SCHEME.match(text)):
            return None
        parts = _PARTS.match(text, scheme.end())
        assert parts is not None
        user, password, place, query = parts.groups("")
        if _PORT.match(password):
            user, password, (place, _, query) = "", "", text[scheme.end() :].partition("?")
        return cls(
            scheme[1].lower(), user, unquote(password), place, query.split("&") if query else []
        )

    @property
    def secrets(self) -> list[str]:
        values = [each.partition("=")[2] for each in self.options if _is_secret(each)]
        spellings = [self.password, quote(self.password, ""), *values, *map(unquote_plus, values)]
        return sorted(set(filter(None, spellings)), key=len, reverse=True)

    def public(self) -> "Url":
        return self._replace(password="", options=[o for o in self.options if not _is_secret(o)])

    def __str__(self) -> str:
        login = self.user + (f":{quote(self.password, '')}" if self.password else "")
        query = "?" + "&".join(self.options) if self.options else ""
        return f"{self.scheme}://{login}{'@' * bool(login)}{self.place}{query}"

    def __repr__(self) -> str:
        return f"Url({str(self.public())!r})"


def _is_secret(option: str) -> bool:
    return bool(_SECRET_NAME.search(option.partition("=")[0]))


def without_secrets(text: str) -> str:
    """Any text, with the passwords taken out of the URLs in it."""

    def public(found: re.Match[str]) -> str:
        url = Url.of(
            re.sub(r":/(?!/)", "://", found[0], count=1) if "://" not in found[0] else found[0]
        )
        return str(url.public()) if url and url.secrets else found[0]

    return _IN_TEXT.sub(public, text)


def no_file(given: object) -> str:
    """The message for a missing file. What was given may be a connection string or a mistyped URL,
    whose password could be anywhere in it, so then it is not repeated."""
    if _LOGIN.search(text := str(given)):
        return (
            "No such file. The name is not shown, since it may hold a password. Give a database as "
            "a URL, such as postgresql://user@host/name."
        )
    remote = " Download it first: farout reads s3://, gs:// and az:// only."
    return f'No file "{text}".{remote * ("://" in text)}'


def in_store(path: object) -> str | None:
    """The URL of an object in a store, even if it has been through `Path`; None for a file."""
    found = re.match(rf"({'|'.join(STORES)}):[/\\]+(.*)", str(path), re.S)
    return found and f"{found[1]}://{found[2]}"
