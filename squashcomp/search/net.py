"""The net beneath the models: numbers go to a general compressor where that is shorter.

Each look costs more than the last, and is taken only while the models' lead is in doubt. Most
measurements stop at the first, which reads the block once and gives a sample to zstd.
"""

import lzma
import math

from squashcomp.compiler.memory import release_spares
from squashcomp.container.blocks import Method, Piece
from squashcomp.container.fields import Buffer
from squashcomp.search.general import pack_cm, pack_lzma, pack_zstd
from squashcomp.search.repeated_share import GOLDEN_STEP, WORD_BYTES, repeated_share

_LEAST_BYTES = 32  # of a payload; a general method's own framing would take much of that

_LEAST_SAMPLE, _BYTES_PER_SAMPLED, _WINDOWS = 1 << 13, 64, 8
_WIDE_SAMPLE, _WIDE_WINDOWS = 1 << 16, 4
_SAMPLE_LEVEL, _QUICK_LEVEL = 1, 3  # of zstd; the second is its own default

# What the models must spend on a repeat for it to be no accident, and on one whole word.
_REPEAT_BITS, _WORD_BITS = 40, 20
_LONGEST_CHUNK = 128  # bytes
_MANY_REPEATS = 0.25  # from this share, a sample says little of the whole
_NEARLY_FLAT = 0.03  # nor does one that shrinks to this share, since it may miss all the edges

_ZSTD_DOUBT = 0.9  # zstd runs if the models take more than this share of its estimate
_OUT_OF_REACH = 1.25  # if it takes so many times its estimate, it has missed far repeats
_LZMA_FLOOR = 0.45  # lzma's size as a share of zstd's, at best; on noise it is 1
# How far lzma may get below an estimate: from the first sample, the wide one, or other settings.
_SLACK, _WIDE_SLACK, _SETTINGS_SLACK = 0.25, 0.06, 0.12
_SLACK_FOR_REPEATS = 1.5  # times their share: long ones come with short ones that no look shows
_LEAST_GAIN = 0.005  # lzma is at its slowest on noise, where it would tie
_BYTES_PER_MIXED, _MIXING_SLACK = 16, 0.3  # context mixing's sample, and its slack


def general_rival(data: Buffer, item_bytes: int, to_beat: int, preset: int | None) -> Piece | None:
    """The data under zstd or lzma, if that takes under `to_beat` bytes. No preset, no lzma."""
    if to_beat <= _LEAST_BYTES:
        return None
    net = _Net(data, item_bytes, to_beat)
    pieces = [Piece(Method.ZSTD, len(data), each) for each in net.try_zstd(preset is None)]
    if preset is not None:
        pieces += [Piece(Method.LZMA, len(data), each) for each in net.try_lzma(preset)]
    shorter = (piece for piece in pieces if len(piece.payload) < to_beat)
    return min(shorter, key=lambda piece: len(piece.payload), default=None)


def mixed_rival(data: Buffer, to_beat: int) -> Piece | None:
    """The data under context mixing, if that takes under `to_beat` bytes."""
    if to_beat <= _LEAST_BYTES:
        return None
    sample = _sample(data, max(len(data) // _BYTES_PER_MIXED, _WIDE_SAMPLE), _WIDE_WINDOWS)
    release_spares()
    mixed = pack_cm(sample)
    if mixed and len(sample) < len(data):
        estimate = len(mixed) / len(sample) * len(data)
        mixed = pack_cm(data) if _may_win(estimate, _MIXING_SLACK, len(data), to_beat) else None
    return Piece(Method.CM, len(data), mixed) if mixed and len(mixed) < to_beat else None


def _may_win(estimate: float, slack: float, size: int, to_beat: int) -> bool:
    """The more that a method has found, the more there may be left to find."""
    found = max(1 - estimate / size, 0)
    return estimate * (1 - slack * found + _LEAST_GAIN) < to_beat


class _Net:
    """What the looks so far have shown of some data."""

    def __init__(self, data: Buffer, item_bytes: int, to_beat: int) -> None:
        self._data, self._to_beat = data, to_beat
        self._step = math.gcd(item_bytes, WORD_BYTES)
        self._sample = _sample(data, max(len(data) // _BYTES_PER_SAMPLED, _LEAST_SAMPLE), _WINDOWS)
        self._sampled = len(pack_zstd(self._sample, _SAMPLE_LEVEL))
        is_whole = len(self._sample) == len(data)
        self._repeated = 0 if is_whole else repeated_share(data, self._chunk(), self._step)
        self._flat = self._sampled < _NEARLY_FLAT * len(self._sample)
        self._unforeseen = self._flat or self._repeated >= _MANY_REPEATS
        self._zstd_size = self._scaled_up(self._sampled, self._sample)

    def _chunk(self) -> int:
        """The bytes of the shortest repeat that is worth finding."""
        word_bits = 8 * WORD_BYTES * self._to_beat / len(self._data)
        if self._step == WORD_BYTES and word_bits >= _WORD_BITS:
            return WORD_BYTES
        return min(math.ceil(_REPEAT_BITS / word_bits) * WORD_BYTES, _LONGEST_CHUNK)

    def _scaled_up(self, size: int, sample: Buffer) -> float:
        return size / len(sample) * len(self._data) * (1 - self._repeated)

    def try_zstd(self, is_last: bool) -> list[bytes]:
        """Unless it is the last to try, zstd runs only where a sample cannot foresee its size."""
        estimate = self._zstd_size
        if not (self._unforeseen or (is_last and self._to_beat > _ZSTD_DOUBT * estimate)):
            return []
        tried = [pack_zstd(self._data, _QUICK_LEVEL)]
        missed = not self._flat and min(len(tried[0]) / _OUT_OF_REACH, self._to_beat) > estimate
        if missed or (is_last and len(tried[0]) < self._to_beat):
            tried.append(pack_zstd(self._data, far=True))
        self._zstd_size = min(map(len, tried))
        return tried

    def try_lzma(self, preset: int) -> list[bytes]:
        """The settings that suit items of this size, and then those of `xz -e`."""
        if not self._lzma_is_promising(preset):
            return []
        release_spares()
        tried = [self._pack_aligned(self._data, preset)]
        if self._may_win(len(tried[0]), _SETTINGS_SLACK):
            tried.append(pack_lzma(self._data, preset | lzma.PRESET_EXTREME))
        return tried

    def _lzma_is_promising(self, preset: int) -> bool:
        noisiness = min(self._zstd_size / len(self._data), 1) ** 2
        if self._to_beat <= (_LZMA_FLOOR + (1 - _LZMA_FLOOR) * noisiness) * self._zstd_size:
            return False
        if self._flat:
            return True
        over_zstd = len(self._pack_aligned(self._sample, preset)) / self._sampled
        if not self._may_win(
            over_zstd * self._zstd_size, _SLACK + _SLACK_FOR_REPEATS * self._repeated
        ):
            return False
        if self._unforeseen or len(self._data) <= 2 * _WIDE_SAMPLE:
            return True
        wide = _sample(self._data, _WIDE_SAMPLE, _WIDE_WINDOWS)
        packed = len(self._pack_aligned(wide, preset))
        if not self._may_win(self._scaled_up(packed, wide), _WIDE_SLACK):
            return False
        # A few windows may be plainer than the rest, which zstd can tell in a fiftieth of the time.
        whole, part = (len(pack_zstd(each, _SAMPLE_LEVEL)) for each in (self._data, wide))
        return self._may_win(packed * whole / part * (1 - self._repeated), _WIDE_SLACK)

    def _may_win(self, estimate: float, slack: float) -> bool:
        return _may_win(estimate, slack, len(self._data), self._to_beat)

    def _pack_aligned(self, data: Buffer, preset: int) -> bytes:
        """With contexts keyed by a byte's place in its item. For single bytes, these are xz's own.

        LZMA2 allows lc + lp up to 4.
        """
        bits = self._step.bit_length() - 1
        return pack_lzma(data, preset, lp=bits, pb=max(bits, 2), lc=min(3, 4 - bits))


def _sample(data: Buffer, size: int, windows: int) -> Buffer:
    """A window of whole words from each equal part, or the data itself if it is no longer."""
    if len(data) <= size:
        return data
    width, apart = (length // windows // WORD_BYTES for length in (size, len(data)))
    starts = (
        part * apart + int((part + 1) * GOLDEN_STEP % 1 * (apart - width))
        for part in range(windows)
    )
    return b"".join(data[start * WORD_BYTES : (start + width) * WORD_BYTES] for start in starts)
