"""The primitives of the sections' grammars (SPEC.md, "Sections")."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from .errors import Refusal

T = TypeVar("T")


def unzigzag(value: int) -> int:
    return -(value + 1) // 2 if value & 1 else value // 2


class Reader:
    def __init__(self, data: bytes, name: str) -> None:
        self.data = data
        self.name = name
        self.position = 0
        self.pools: dict[str, list[Any]] = defaultdict(list)

    def check(self, condition: object, message: str) -> None:
        if not condition:
            raise Refusal(f"{self.name}, byte {self.position}: {message}")

    def take(self, count: int) -> bytes:
        self.check(count <= len(self.data) - self.position, "it ends too soon")
        self.position += count
        return self.data[self.position - count : self.position]

    def finish(self) -> None:
        self.check(self.position == len(self.data), "bytes are left over")

    def checksum(self) -> int:
        return int.from_bytes(self.take(4), "little")

    def uint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.take(1)[0]
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        self.check(byte < 0x80 and value < 1 << 64, "a number is too large")
        self.check(byte != 0 or shift == 0, "a number is not in its shortest form")
        return value

    def below(self, limit: int, what: str) -> int:
        value = self.uint()
        self.check(value < limit, f"there is no {what} {value}")
        return value

    def signed(self) -> int:
        return unzigzag(self.uint())

    def size(self) -> int | None:
        value = self.uint()
        return None if value == 0 else unzigzag(value - 1)

    def boolean(self) -> bool:
        return self.below(2, "boolean") == 1

    def repeated(self, read: Callable[[], T], count: int | None = None) -> list[T]:
        """Reads `count` items, or a count and then that many."""
        return [read() for _ in range(self.uint() if count is None else count)]

    def pooled(self, name: str, read: Callable[[], T]) -> T:
        pool = self.pools[name]
        number = self.below(len(pool) + 1, f"pooled {name}")
        if number > 0:
            return pool[number - 1]
        pool.append(read())
        return pool[-1]

    def string(self) -> str:
        return self.pooled("string", lambda: self.take(self.uint()).decode(errors="surrogateescape"))
