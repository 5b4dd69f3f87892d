"""People's names, as users type them."""

import re
import unicodedata

from lookwho.core.errors import BadInput

MAX_NAME_LENGTH = 100
# Invisible characters that come along when a name is pasted: zero-width space, direction marks, BOM.
_PASTED = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\xad]")


def clean_name(text: str) -> str:
    """The name in composed form with single spaces, or `BadInput` if it cannot be a person's."""
    name = _tidy(text)
    if not name:
        raise BadInput("a name cannot be empty")
    if len(name) > MAX_NAME_LENGTH:
        raise BadInput(f"the name {name[:20]!r}... is longer than {MAX_NAME_LENGTH} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs") or letter in "\ufffe\uffff" for letter in name):
        raise BadInput(f"the name {name!r} has a control character, or is not UTF-8")
    if is_guest(name):
        raise BadInput(f"the name {name!r} is reserved for people who are not enrolled")
    return name


def name_key(text: str) -> str:
    """Equal for two spellings of one name, which differ in case, spacing or Unicode form."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", _tidy(text)).casefold())


def is_guest(name: str) -> bool:
    return bool(re.fullmatch(r"guest-\d+", name_key(name)))


def guest_number(label: str) -> int:
    return int(name_key(label).removeprefix("guest-"))


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(_PASTED.sub("", text).split()))
