"""Bytes to text, for every file that people bring."""


def decoded(data: bytes) -> str:
    """Read what a byte-order mark says (UTF-8, 16 or 32), or else UTF-8 if it is valid, or else Windows-1252.

    Latin-1 takes any bytes, so this never fails, and the library never goes on to guess or to believe a `<meta
    charset>`. What is not text, or is UTF-16 that is damaged or has no mark, comes back with "\\0" in it.
    """
    from bs4 import UnicodeDammit

    if not data:  # The library would log a warning.
        return ""
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
