"""Failures that a user can mend, and how they are worded."""

import difflib
import errno
import os
import re
import signal
import sysconfig
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

_PACKAGE = str(Path(__file__).parent)
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_PERMISSION = (errno.EACCES, errno.EPERM, errno.EROFS)
_MOST_CHOICES_LISTED = 30

_LOGIN = re.compile(
    r"""
    (?<=://) \S* @                        # whatever stands between a scheme and an @
    | (?<![^\s=]) [^\s=:/]+ : (?!//) \S* @  # or user:password@, where there is no scheme
    """,
    re.VERBOSE,
)
_QUERY = re.compile(r"(?P<path>/[^\s?]*\?)[^\s'\")]+")

_SignalHandler = Callable[[int, FrameType | None], object]


class PocketlineError(Exception):
    """An expected failure. Its message names the cause and the remedy."""

    decided: Sequence[str] = ()
    """Notes on what had been inferred for the user, which may be the cause. They come first."""


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    """Yield a list for notes on what is inferred for the user, such as a table's label column.

    A `PocketlineError` that leaves the block carries the notes that were made by then.
    """
    notes: list[str] = []
    try:
        yield notes
    except PocketlineError as error:
        error.decided = notes
        raise


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise `KeyboardInterrupt` after Ctrl-C in the block, whatever the block made of it.

    Compiled code, such as Matplotlib's, can swallow it or turn it into an error of its own.
    """
    handlers = _stop_signal_handlers()
    interrupts: list[KeyboardInterrupt] = []

    def handle_and_remember(signal_number: int, frame: FrameType | None) -> None:
        try:
            handlers[signal_number](signal_number, frame)
        except KeyboardInterrupt as interrupt:
            interrupts.append(interrupt)
            raise

    try:
        for signal_number in handlers:
            signal.signal(signal_number, handle_and_remember)
        yield
    finally:
        for signal_number, handler in handlers.items():
            signal.signal(signal_number, handler)
        if interrupts:
            raise interrupts[0]


def _stop_signal_handlers() -> dict[int, _SignalHandler]:
    """Return the Python handlers of SIGINT and SIGTERM. Only the main thread may replace them."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    handlers: dict[int, _SignalHandler] = {}
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        handler = signal.getsignal(signal_number)
        if callable(handler):
            handlers[signal_number] = handler
    return handlers


def first_few(items: Sequence[str], most: int = 5) -> str:
    """Return the first few items for a message, as in `a, b and 7 more`."""
    listed = ", ".join(items[:most])
    if len(items) > most:
        return f"{listed} and {len(items) - most:,} more"
    return listed


def suggest(given: object, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest of the `known` names, or else lists them."""
    names = list(known)
    if not names:
        return "There are none to choose from."
    nearest = difflib.get_close_matches(str(given), names, n=1)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    if len(names) > _MOST_CHOICES_LISTED:
        names = [*names[:_MOST_CHOICES_LISTED], "…"]
    return f"Choose from: {', '.join(names)}."


def redact(text: str) -> str:
    """Return the text without the logins and queries of its URLs, which can hold credentials."""
    text = _LOGIN.sub("***@", text)
    return _QUERY.sub(r"\g<path>***", text)


def stops_all_writing(error: BaseException) -> bool:
    """Return whether the disk is full or may not be written to, so that other runs would fail."""
    return isinstance(error, OSError) and error.errno in _DISK_FULL + _NO_PERMISSION


def explain(error: BaseException) -> str:
    """Return one message for any failure, with no credential in it."""
    if isinstance(error, PocketlineError):
        return redact(str(error))
    if isinstance(error, MemoryError):
        return "Out of memory. Lower train_size, augment, repeats or the transform's width."
    if isinstance(error, OSError) and error.errno in _DISK_FULL:
        return "The disk is full. Free some space and run the same command; finished work is kept."
    if isinstance(error, OSError) and error.errno in _NO_PERMISSION:
        file = error.filename2 if error.filename2 else error.filename  # of a rename, its target
        return (
            f"Cannot use {file}: {error.strerror}. Close any program "
            "that has it open, change its permissions, or work in a folder that you can write to."
        )
    return redact(f"{type(error).__name__}: {error}")


def error_location(error: BaseException) -> str:
    """Return " (at FILE:LINE)" for an unexpected error, and "" for an expected one.

    It is the innermost line of the user's code or of Pocketline's that the error passed through.
    """
    if isinstance(error, PocketlineError | MemoryError):
        return ""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not _is_in_library(frame.filename):
            return f" (at {Path(frame.filename).name}:{frame.lineno})"
    return ""


def _is_in_library(file: str) -> bool:
    """Return whether the file is Python's, an installed library's, or no file, as `<string>` is."""
    libraries = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<")
    return file.startswith(libraries) and not file.startswith(_PACKAGE)


def traceback_of(error: BaseException) -> str:
    """Return the error's traceback if POCKETLINE_DEBUG=1 asks for it, and otherwise nothing."""
    if os.environ.get("POCKETLINE_DEBUG", "0") in ("", "0"):
        return ""
    return redact("\n" + "".join(traceback.format_exception(error)))
