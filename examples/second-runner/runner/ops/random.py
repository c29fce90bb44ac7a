"""Random bits (SPEC.md, "Random bits"). The generators are those of Salmon et al., SC 2011."""

import math

import numpy as np
from numpy import ndarray

from ..elements import from_bits, width
from ..errors import trap_unless
from ..interpreter import Session
from ..opset import op
from .shapes import check_shape

WORD = 2**32 - 1


def threefry(key: int, counter: int) -> list[int]:
    keys = [key & WORD, key >> 32, (key ^ key >> 32 ^ 0x1BD11BDA) & WORD]
    x = (counter + keys[0]) & WORD
    y = ((counter >> 32) + keys[1]) & WORD
    for group in range(1, 6):
        for rotation in (13, 15, 26, 6) if group % 2 else (17, 29, 16, 24):
            x = (x + y) & WORD
            y = (y << rotation | y >> 32 - rotation) & WORD ^ x
        x = (x + keys[group % 3]) & WORD
        y = (y + keys[(group + 1) % 3] + group) & WORD
    return [x, y]


def philox(key: int, counter: int) -> list[int]:
    words = [counter >> shift & WORD for shift in (0, 32, 64, 96)]
    keys = [key & WORD, key >> 32]
    for _ in range(10):
        first = 0xD2511F53 * words[0]
        second = 0xCD9E8D57 * words[2]
        words = [second >> 32 ^ words[1] ^ keys[0], second & WORD, first >> 32 ^ words[3] ^ keys[1], first & WORD]
        keys = [(keys[0] + 0x9E3779B9) & WORD, (keys[1] + 0xBB67AE85) & WORD]
    return words


def threefry_words(key: int, counter: int, shape: list[int]) -> tuple[ndarray, int]:
    """Returns a word for each element of the shape, and the number of blocks used."""
    even_axes = [axis for axis, size in enumerate(shape) if size % 2 == 0]
    axis = even_axes[0] if even_axes else shape.index(max(shape))
    before, half, after = math.prod(shape[:axis]), (shape[axis] + 1) // 2, math.prod(shape[axis + 1 :])
    blocks = before * half * after
    words = np.array([threefry(key, counter + block) for block in range(blocks)], np.uint32)
    pairs = words.reshape(before, half, after, 2).swapaxes(2, 3)
    return pairs.reshape(before, 2 * half, after)[:, : shape[axis]], blocks


@op(100, "rng_bits(state) algorithm: enum<three_fry philox>, dtype: dtype, shape: [size]")
def rng_bits(state: ndarray, *, algorithm: str, dtype: np.dtype, shape: list[int]) -> list[ndarray]:
    check_shape(shape)
    trap_unless(len(state) == 2 or (len(state) == 3 and algorithm == "philox"), "the state has the wrong length")
    key, counter, *rest = state.tolist()
    wide = width(dtype) == 64
    count = math.prod(shape) * (2 if wide else 1)
    if algorithm == "philox":
        counter += (rest[0] if rest else key) << 64
        blocks = (count + 3) // 4
        words = np.array([philox(key, counter + block) for block in range(blocks)], np.uint32).ravel()[:count]
    else:
        words, blocks = threefry_words(key, counter, [count] if wide or not shape else shape)
    counter += blocks
    next_state = [key, counter % 2**64, (counter >> 64) % 2**64][: len(state)]
    bits = words.ravel().view(np.uint64) if wide else words
    return [np.array(next_state, np.uint64), from_bits(bits, dtype).reshape(shape)]


@op(101, "seed()", session=True)
def seed(session: Session) -> ndarray:
    session.draws += 1
    return np.array(philox(session.seed, session.draws), np.uint32).view(np.uint64)
