"""What every reader shares: opening a file, and wording a refusal."""

import difflib
import logging
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dtsa_mpi.errors import InputError
from dtsa_mpi.limits import require_memory

notice = logging.getLogger("dtsa_mpi").warning

# A cell of two bytes becomes a Python string of fifty and its share of a row.
_MEMORY_PER_BYTE = 30


def quoted(text: object) -> str:
    """A user's value, made short and printable for a message."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Iterable[object], most: int = 6) -> str:
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def suggestion(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """The words "did you mean ...? " with the nearest choice, or nothing if none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(word.lower()[:200], by_lower_case, 1, cutoff)
    return f"did you mean {quoted(by_lower_case[near[0]])}? " if near else ""


def require_file(path: Path) -> None:
    with refusing(path, "a file"):
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        if not path.exists():
            beside = [file.name for file in path.parent.glob("*")]
            raise InputError(
                f"{path} does not exist; {suggestion(path.name, beside)}check the path"
            )


@contextmanager
def refusing(path: object, kind: str) -> Iterator[None]:
    """Turn whatever a library's reader raises on a damaged file into a refusal."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"[:300]
        raise InputError(f"{path} cannot be read as {kind} ({cause})") from error


def require_text_file(path: Path) -> None:
    require_file(path)
    require_memory(path.stat().st_size * _MEMORY_PER_BYTE, f"reading {path}", "use a binary format")


def read_text(path: Path) -> str:
    """The file's text, with every line ending in a line feed."""
    require_text_file(path)
    remedy = "save it as UTF-8 text (in a spreadsheet, 'CSV UTF-8'), and unpack it if compressed"
    with refusing(path, "text"):
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {line}: the encoding is not UTF-8; {remedy}") from None
    if "\0" in text:
        raise InputError(f"{path} is binary or in the UTF-16 encoding; {remedy}")
    return unicodedata.normalize("NFC", text)  # An accent has two spellings that look alike.
