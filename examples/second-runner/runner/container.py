"""The header, the section table and the chunks of DATA (SPEC.md, "Container" and "CHNK and DATA")."""

import struct

import numpy as np
import zstandard

from .errors import Refusal, refuse_unless
from .program import NEWEST_VERSION
from .wire import Reader

MAGIC = b"\x89AMB\r\n\x1a\n"
HEADER = struct.Struct("<8sHHI32s")
ROW = struct.Struct("<4sHHQQQI")
OPTIONAL = 1
KNOWN_FLAGS = 3
RAW, ZSTD = 0, 1
KNOWN_SECTIONS = (b"CODE", b"META", b"CHNK", b"DATA")
CHUNK_SIZE = 1 << 20
PLANES = {ZSTD: 1, 2: 2, 3: 4, 4: 8}


def crc_of_byte(value: int) -> int:
    for _ in range(8):
        value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value


CRC_TABLE = [crc_of_byte(value) for value in range(256)]


def check_crc(data: bytes, expected: int, what: str) -> None:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[(crc ^ byte) & 0xFF] ^ crc >> 8
    refuse_unless(crc ^ 0xFFFFFFFF == expected, f"{what} is damaged: wrong checksum")


def decompress(stored: bytes, length: int) -> bytes:
    decompressor = zstandard.ZstdDecompressor(max_window_size=8 << 20)
    try:
        data = decompressor.stream_reader(stored, read_across_frames=True).read(length + 1)
    except zstandard.ZstdError as error:
        raise Refusal(str(error)) from error
    refuse_unless(len(data) == length, "compressed data has the wrong length")
    return data


def read(file: bytes) -> tuple[tuple[int, int], dict[bytes, bytes]]:
    """Returns the file's version and the decompressed sections that this runner uses."""
    refuse_unless(file.startswith(MAGIC), "not an Amber artifact")
    reader = Reader(file, "the header")
    _, major, minor, count, _ = HEADER.unpack(reader.take(HEADER.size))
    rows = ROW.iter_unpack(reader.take(count * ROW.size))
    check_crc(file[: reader.position], reader.checksum(), "the header")
    refuse_unless((major, minor) <= NEWEST_VERSION, f"the file needs format {major}.{minor}")
    refuse_unless(major > 0, f"there is no format {major}.{minor}")

    sections = {}
    end = reader.position
    for name, flags, codec, offset, stored_length, length, checksum in rows:
        what = f"section {ascii(name.decode('latin-1'))}"
        refuse_unless(end <= offset <= len(file) - stored_length, f"{what} is out of place")
        end = offset + stored_length
        if name not in KNOWN_SECTIONS or flags & ~KNOWN_FLAGS or codec not in (RAW, ZSTD):
            refuse_unless(flags & OPTIONAL, f"{what} is required, and unknown to this runner")
            continue
        refuse_unless(name not in sections, f"{what} appears twice")
        refuse_unless(length <= (4 << 20) + 64 * stored_length, f"{what} expands too far")
        stored = file[offset:end]
        if name != b"DATA":  # Its chunks have checksums of their own.
            check_crc(stored, checksum, what)
        sections[name] = stored if codec == RAW else decompress(stored, length)
    refuse_unless(end == len(file), "bytes follow the last section")
    refuse_unless(b"CODE" in sections, "there is no CODE section")
    return (major, minor), sections


class LargeConstants:
    """Hands out the constants of DATA, in order."""

    def __init__(self, sections: dict[bytes, bytes]) -> None:
        self.chunks = Reader(sections.get(b"CHNK", b""), "CHNK")
        self.data = Reader(sections.get(b"DATA", b""), "DATA")

    def take(self, size: int) -> bytes:
        chunks = []
        for start in range(0, size, CHUNK_SIZE):
            length = min(CHUNK_SIZE, size - start)
            codec = self.chunks.uint()
            stored_length = length if codec == RAW else self.chunks.uint()
            chunks.append((codec, length, stored_length, self.chunks.checksum()))
        if all(codec == RAW for codec, *_ in chunks):
            self.data.take(-self.data.position % 64)
        return b"".join(self.chunk(*chunk) for chunk in chunks)

    def chunk(self, codec: int, length: int, stored_length: int, checksum: int) -> bytes:
        stored = self.data.take(stored_length)
        check_crc(stored, checksum, "a constant")
        if codec == RAW:
            return stored
        refuse_unless(codec in PLANES, f"unknown chunk codec {codec}")
        data = decompress(stored, length)
        whole = length - length % PLANES[codec]
        planes = np.frombuffer(data, np.uint8, whole).reshape(PLANES[codec], -1)
        return planes.T.tobytes() + data[whole:]

    def finish(self) -> None:
        self.chunks.finish()
        self.data.finish()
