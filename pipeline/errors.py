"""Failures that a user can mend, and how they are worded."""

import difflib
import errno
import os
import re
import signal
import sysconfig
import threading
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

_PACKAGE = str(Path(__file__).parent)
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FORBIDDEN = (errno.EACCES, errno.EPERM, errno.EROFS)


class PocketlineError(Exception):
    """An expected failure. Its message names the cause and the remedy."""

    decided: Sequence[str] = ()
    """What had been decided for the user by then, which may be the cause. It is said first."""


@contextmanager
def deciding() -> Iterator[list[str]]:
    """A list for notes on what is decided for the user. A failure carries those made by then."""
    notes: list[str] = []
    try:
        yield notes
    except PocketlineError as error:
        error.decided = notes
        raise


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C ends the block as Ctrl-C, even if compiled code turns it into an error of its own."""
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {
        int(number): handler
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_main and callable(handler := signal.getsignal(number))
    }
    interrupts: list[KeyboardInterrupt] = []

    def note(number: int, frame: FrameType | None) -> None:
        try:
            handlers[number](number, frame)
        except KeyboardInterrupt as interrupt:
            interrupts.append(interrupt)
            raise

    try:
        for number in handlers:
            signal.signal(number, note)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if interrupts:
            raise interrupts[0]


def brief(items: Sequence[str], most: int = 5) -> str:
    """The first few of `items`, for a message."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def suggest(given: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the `known` names, or else lists them."""
    names = list(known)
    if close := difflib.get_close_matches(str(given), names, n=1):
        return f"Did you mean {close[0]!r}?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:30])}{', …' if len(names) > 30 else ''}."


def redact(text: str) -> str:
    """Hide the parts of any URL in `text` that can hold a credential."""
    text = re.sub(r"(?<=://)\S*@|(?<![^\s=])[^\s=:/]+:(?!//)\S*@", "***@", text)
    return re.sub(r"(/[^\s?]*\?)[^\s'\")]+", r"\1***", text)


def stops_all_writing(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in _FULL + _FORBIDDEN


def explain(error: BaseException) -> str:
    """One message for any failure, safe to print."""
    if isinstance(error, PocketlineError):
        return redact(str(error))
    if isinstance(error, MemoryError):
        return "Out of memory. Lower train_size, augment, repeats or the transform's width."
    if isinstance(error, OSError) and error.errno in _FULL:
        return "The disk is full. Free some space and run the same command; finished work is kept."
    if isinstance(error, OSError) and error.errno in _FORBIDDEN:
        return (
            f"Cannot use {error.filename2 or error.filename}: {error.strerror}. Close any program "
            "that has it open, change its permissions, or work in a folder that you can write to."
        )
    return redact(f"{type(error).__name__}: {error}")


def whereabouts(error: BaseException) -> str:
    """The last line outside the libraries that an unexpected error passed through."""
    libraries = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<")
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.startswith(_PACKAGE) or not frame.filename.startswith(libraries)
    ]
    if isinstance(error, PocketlineError | MemoryError) or not frames:
        return ""
    return f" (at {Path(frames[-1].filename).name}:{frames[-1].lineno})"


def traceback_of(error: BaseException) -> str:
    """Nothing, unless POCKETLINE_DEBUG=1 asks for it."""
    wanted = os.environ.get("POCKETLINE_DEBUG", "0") not in ("", "0")
    return redact("\n" + "".join(traceback.format_exception(error))) if wanted else ""
