"""Reads JSON one value at a time, so that a file of any size takes flat memory."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.tables import limits

_DECODER = json.JSONDecoder(strict=False)  # people leave tabs in their strings
_SPACE = re.compile(r"[\s\ufeff]*")
_CHUNK = 2**16
_LOOK_AHEAD = 64  # a value that ends, or fails, this near the buffer's end may go on in the next chunk


class JsonStream:
    def __init__(self, file: IO[str], source: str) -> None:
        self.file, self.source = file, source
        self.buffer, self.position, self.line = "", 0, 1

    def peek(self) -> str:
        """The next character that is not a space, or '' at the end."""
        while True:
            spaces = _SPACE.match(self.buffer, self.position)
            self._advance(spaces.end() if spaces else self.position)
            if self.position < len(self.buffer) or not self._fill():
                return self.buffer[self.position : self.position + 1]

    def opens_list_of_objects(self) -> bool:
        if self.peek() != "[":
            return False
        self._fill()
        return self.buffer[self.position + 1 :].lstrip().startswith("{")

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self.position += found
        return found

    def expect(self, character: str) -> None:
        if not self.take(character):
            raise self._invalid(f"Expecting {character!r}", self.position)

    def items(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each item of a list or object, which the caller then reads."""
        self.expect(opening)
        while not self.take(closing):
            yield
            if self.peek() != closing:
                self.expect(",")

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self.buffer, self.position)
            except json.JSONDecodeError as error:
                is_open = error.msg.startswith("Unterminated")
                ahead = len(self.buffer) - self.position
                offset = error.pos - self.position
                if (is_open or ahead - offset < _LOOK_AHEAD) and self._fill():
                    continue
                raise self._invalid(error.msg, self.position + offset, is_open) from error
            except RecursionError:
                raise limits.nested_too_deeply(self.where()) from None
            except ValueError as error:  # an integer of thousands of digits
                raise self._invalid("A number is too long", self.position) from error
            length = end - self.position
            if len(self.buffer) - end < _LOOK_AHEAD and self._fill():
                continue
            if length > 2 * limits.NESTING and _depth(value) > limits.NESTING:
                raise limits.nested_too_deeply(self.where())
            self._advance(self.position + length)
            return value

    def where(self) -> str:
        return f"{self.source}, line {self.line}"

    def _advance(self, position: int) -> None:
        self.line += self.buffer.count("\n", self.position, position)
        self.position = position

    def _fill(self) -> bool:
        """Doubles what is unread, so that a long value is parsed only a few times."""
        unread = len(self.buffer) - self.position
        if unread > limits.ROW_CHARACTERS:
            raise limits.row_too_long(self.where())
        more = self.file.read(min(max(_CHUNK, unread), limits.ROW_CHARACTERS + _CHUNK - unread))
        self.buffer, self.position = self.buffer[self.position :] + more, 0
        return bool(more)

    def _invalid(self, problem: str, position: int, is_open: bool = False) -> UserError:
        rest = self.buffer[position:]
        line = self.line + self.buffer.count("\n", self.position, position)
        if is_open or not rest.strip():
            return UserError(
                f"{self.source} is cut short: it ends inside a JSON value, on line {line}. "
                "Copy the file again, or delete the unfinished record."
            )
        return UserError(
            f"{self.source}, line {line} is not valid JSON ({problem}, at {rest[:30]!r}). "
            "Correct or delete that line; JSON has no comments, code fences or trailing commas."
        )


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, list | dict)]:
        depth += 1
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return depth
