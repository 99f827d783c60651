"""Numbers and byte strings, one after another. A number is LEB128; a string follows its length."""


def pack(*fields: int | bytes) -> bytes:
    parts = []
    for field in fields:
        number = len(field) if isinstance(field, bytes) else int(field)
        groups = [number >> shift & 127 for shift in range(0, max(number.bit_length(), 1), 7)]
        parts.append(bytes([group | 128 for group in groups[:-1]] + groups[-1:]))
        if isinstance(field, bytes):
            parts.append(field)
    return b"".join(parts)


class Fields:
    """Reads what `pack` wrote."""

    def __init__(self, data: bytes, place: int = 0) -> None:
        self.data, self.place = data, place

    def __bool__(self) -> bool:
        return self.place < len(self.data)

    def number(self, most: int = 2**40) -> int:
        number = 0
        for count, byte in enumerate(self.data[self.place : self.place + 6]):
            number |= (byte & 127) << 7 * count
            if byte < 128 and number <= most:
                self.place += count + 1
                return number
            if byte < 128:
                raise ValueError(f"it gives a size of {number:,} where the most is {most:,}")
        raise ValueError("it ends too soon")

    def string(self) -> bytes:
        length = self.number(len(self.data) - self.place - 1)
        self.place += length
        return self.data[self.place - length : self.place]


def unpack(data: bytes, count: int) -> list[bytes]:
    """The first `count` strings."""
    fields = Fields(data)
    return [fields.string() for _ in range(count)]
