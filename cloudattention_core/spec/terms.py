"""What a model may be used for, as follows from the terms of everything that it learned from."""

import re
from collections.abc import Sequence

from cloudattention_core.spec.card import Credit

_RESTRICTED = re.compile(r"non-?commercial|\bNC\b|research", re.IGNORECASE)
_FREE_LICENSE = r"CC0|public domain|CC[ -]BY( [\d.]+)?|Apache[ -]2\.0|MIT|BSD"
_FREE = re.compile(
    rf"({_FREE_LICENSE})( and ({_FREE_LICENSE}))*|Creative Commons Attribution \d.*", re.IGNORECASE
)
_MAX_LISTED_NAMES = 8


def is_restricted(credit: Credit) -> bool:
    """Whether its terms forbid commercial use."""
    return bool(_RESTRICTED.search(credit.terms))


def describe_terms(credits: Sequence[Credit]) -> str:
    if restricted := [credit for credit in credits if is_restricted(credit)]:
        return f"non-commercial use only, by the terms of {_join_names(restricted)}"
    if not credits:
        return "unknown, since the card names no data"
    if unknown := [credit for credit in credits if not _FREE.fullmatch(credit.terms)]:
        return f"any use that these allow, with the credits below: {_join_names(unknown)}"
    return "any use, commercial too, with the credits below"


def _join_names(credits: Sequence[Credit]) -> str:
    names = list(dict.fromkeys(credit.name for credit in credits))
    more = f"; and {len(names) - _MAX_LISTED_NAMES} more" if len(names) > _MAX_LISTED_NAMES else ""
    return "; ".join(names[:_MAX_LISTED_NAMES]) + more
