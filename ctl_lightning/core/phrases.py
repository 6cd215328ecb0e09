"""Counts, lists and users' values, worded for messages."""


def quoted(value: str, length: int = 40) -> str:
    """A user's value, short and safe enough for a message."""
    return repr(value if len(value) <= length else value[: length - 3] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: list[str], most: int = 8) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
