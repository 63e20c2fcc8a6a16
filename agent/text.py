"""Bytes to text, for every file that a user saves."""

from charset_normalizer import CharsetMatch, from_bytes

from agent.errors import UserError


def decode(content: bytes, name: str) -> CharsetMatch:
    """`str()` of the result is the text, and `.encoding` its encoding."""
    match = from_bytes(content).best()
    if match is None:
        raise UserError(f"{name} is not a text file. Save it again as plain text (for bars: CSV).")
    return match
