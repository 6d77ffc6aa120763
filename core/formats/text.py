"""A text file that a user hands us, as a string with plain line ends."""

import locale
import re
from math import inf
from pathlib import Path

from ..errors import InputError

MAX_BYTES = 50_000_000
# A few names among numbers are too little to tell every code page apart. Excel writes the system's own.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", locale.getencoding(), "cp1252"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_STRAY_RETURN = re.compile(r"\r(?=[,;\t])")


def text_of(path: Path) -> str:
    from charset_normalizer import from_bytes  # slow to load, and most jobs read no text

    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"is larger than the limit of {MAX_BYTES // 10**6} MB for such a file")
    content = path.read_bytes()
    if content.startswith(_WORKBOOKS) or path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise InputError("is a spreadsheet workbook, such as Excel's .xlsx; save its sheet as CSV")
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    decoded = min(readings, key=lambda each: not each.encoding.startswith("utf"), default=None)
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError("is not text in a known encoding; save it again as UTF-8")
    if text.count("\n") > 1:  # Slicer carries the end of a Windows line along inside a cell
        text = _STRAY_RETURN.sub("", text)
    return re.sub(r"\r\n?", "\n", text).lstrip("\N{BYTE ORDER MARK}")
