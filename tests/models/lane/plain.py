"""A slow decoder for the lane engine that follows docs/lanes.md, apart from the package."""

import math
from collections import defaultdict
from itertools import accumulate, chain, repeat
from types import SimpleNamespace

import numpy as np

NAMES = """arrangement fold reference_rows gauge class_shift class_floor logarithmic relative
column_memory scale_taps cell_legs extra_pages context_shift quads anchor_shift mantissa coarseness
contexts first_context amplitudes rows steps centre below above"""
STRETCHES, CHANNELS, PICTURE = range(3)
MIRRORED, SIGNED, UNSIGNED = range(3)
single = np.float32


def held(value, least, most):
    return min(max(value, least), most)


def wrapped(value, bits):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def bits_of(value):
    return int(single(value).view(np.int32))


def from_bits(bits):
    return np.int32(bits).view(single)


def number(code):
    return from_bits(held(code, 0, 255) + 468 << 21)


def read_uint(data):
    length = next(at for at, byte in enumerate(data, 1) if byte < 0x80)
    return sum((byte & 0x7F) << 7 * at for at, byte in enumerate(data[:length])), data[length:]


class GammaCode:
    def __init__(self, data):
        length, data = read_uint(data)
        self.raw, coded = int.from_bytes(data[:length], "little"), data[length:] + bytes(3)
        words = np.frombuffer(coded, ">u4", len(coded) // 4).tolist()
        self.words = chain(words, repeat(0))
        self.point, self.width = next(self.words) << 32 | next(self.words), 2**64 - 1

    def raw_bits(self, count):
        self.raw, bits = divmod(self.raw, 1 << count)
        return bits

    def decision(self, slot):
        ones, seen = self.counts[slot]
        share, unit = (2 * ones + 1) * (2**23 - 256) // (seen + 1) + 256, self.width >> 24
        bit = self.point >= unit * (2**24 - share)
        self.point -= bit * unit * (2**24 - share)
        self.width = unit * (share if bit else 2**24 - share)
        if self.width < 2**32:
            self.width, self.point = self.width << 32, (self.point << 32 | next(self.words)) % 2**64
        ones, seen = ones + bit, seen + 1
        self.counts[slot] = (
            (ones // 2, seen // 2) if min(ones, seen - ones) >= 128 else (ones, seen)
        )
        return bit

    def list(self, length, period=2):
        self.counts, numbers, shells = defaultdict(lambda: (0, 0)), [], []
        for _ in range(length):
            recent = shells[-1] if shells else 0
            expected = recent + (shells[-period] if len(shells) >= period else recent) >> 1
            context = min(expected, 7)
            shell, step = expected - context, 1
            if shell > 0 and self.decision(64):
                step, shell, context = -1, shell - 1, 8
            slot = 65 * context
            while shell != (64 if step > 0 else 0) and self.decision(slot):
                shell, slot = shell + step, slot + 1
            sign = -1 if shell and self.raw_bits(1) else 1
            size = 1 << shell - 1 | self.raw_bits(shell - 1) if shell else 0
            numbers.append(wrapped(sign * size, 64))
            shells.append(shell)
        return numbers

    def pairs(self, count, added=0):
        listed = self.list(2 * count)
        seconds = accumulate(second - added for second in listed[1::2])
        return list(zip(accumulate(listed[::2]), seconds, strict=True))


def read_parameters(data, size):
    code, names = GammaCode(data), NAMES.split()
    p = SimpleNamespace(**dict(zip(names, code.list(len(names), 1), strict=True)))
    p.width, taps, p.classes = size // p.rows, 4 * p.quads, 8 if p.gauge else 1
    p.lanes, p.skew = -(-p.width // p.steps), int(p.arrangement != STRETCHES)
    p.sides, p.precision = int(p.fold == SIGNED), 12 - p.coarseness
    starts = [p.rows * p.lanes, p.rows, 1][p.arrangement]
    sets = (p.extra_pages + 1) * p.classes if taps else 0
    p.taps, p.size_taps = code.pairs(taps, 1), code.pairs(p.scale_taps, 1)
    p.lags = code.list(p.rows * p.reference_rows, p.reference_rows)
    p.anchors = list(accumulate(code.list(starts if taps and p.arrangement != PICTURE else 0)))
    p.levels = [number(4 * level) for level in accumulate(code.list(starts))]
    p.page_ends = list(accumulate(code.list(p.extra_pages)))
    p.changes, p.scores = (
        code.list(sets * (taps + 2), taps + 2),
        code.list(sets * (taps + 1), taps + 1),
    )
    p.scale_weights = [number(c) if c > 0 else single(0) for c in code.list(5 + p.scale_taps)]
    p.spans, p.corrections = code.pairs(p.contexts), code.list(p.amplitudes)
    return p


def frequencies_of(used, total):
    unit = sum_in_order(a * a for a in used.values()) / total
    excess = {token: max(a * a - unit, 0.0) for token, a in used.items()}
    spare, whole = total - len(used), sum_in_order(excess.values())
    factor = spare / whole if whole else 0.0
    frequencies, before = [0] * 256, 0
    for token, running in zip(excess, accumulate(excess.values()), strict=True):
        due = min(math.floor(running * factor + 0.5), spare)
        frequencies[token], before = 1 + due - before, due
    frequencies[max(used, default=0)] += total - sum(frequencies)
    return frequencies


def sum_in_order(numbers):
    """Python's own sum is more exact."""
    return list(accumulate(numbers, initial=0.0))[-1]


def read_tables(p):
    """For each context and slot: the token, its frequency, and the offset in its interval."""
    amplitudes, corrections, tables = [0.0] * 256, iter(p.corrections), []
    for first, end in p.spans:
        own = other = 1.0
        for token in range(first, end):
            earlier = amplitudes[token]
            a = max((earlier + 1) * own / other - 1, 0.0) + 1.75 * next(corrections)
            amplitudes[token] = a = min(a, 2.0**20) if a >= 0.5 else 0.0
            own, other = own * 0.5 + (a + 1), other * 0.5 + (earlier + 1)
        used = {token: amplitudes[token] for token in range(first, end) if amplitudes[token]}
        frequencies = enumerate(frequencies_of(used, 1 << p.precision))
        tables.append([(token, f, offset) for token, f in frequencies for offset in range(f)])
    return tables


def read_sets(p, real):
    count, sets = len(p.taps) + 1, []
    weights, exponents = [0.0, 1.0] + [0.0] * (count - 2), [0] * count
    for index in range(len(p.scores) // count):
        common, *own = p.changes[index * (count + 1) :][: count + 1]
        for at in range(count):
            exponents[at] += common + own[at]
            weights[at] += math.ldexp(p.scores[index * count + at], exponents[at])
        sets.append([real(weight if abs(weight) >= 2.0**-60 else 0) for weight in weights])
    return sets


class History:
    def __init__(self, p, blank, edges, references=()):
        self.p, self.blank, self.edges, self.references, self.noted = (
            p,
            blank,
            edges,
            references,
            {},
        )

    def at(self, t, lane, j):
        p = self.p
        if t < 0:
            column = held(lane * p.steps + max(j, -1), 0, p.width - 1)
            return self.references[-t - 1][column] if -t <= len(self.references) else self.blank
        if 0 <= j < p.steps:
            return self.noted[t, lane, j]
        if j < 0 and p.arrangement == STRETCHES:
            return self.edges[t * p.lanes + lane]
        if j < 0 and lane > 0:
            return self.at(t - 1, lane - 1, j + p.steps)
        if j < 0:
            return (
                self.edges[min(t, p.rows - 1)]
                if p.arrangement == CHANNELS
                else self.at(t - 1, 0, 0)
            )
        if lane == p.lanes - 1:
            return self.at(t, lane, p.steps - 1)
        return self.at(t + p.skew, lane + 1, j - p.steps)

    def tap(self, t, lane, j, slot, shift):
        p, lag, row = self.p, slot, t - self.p.skew * lane
        if p.reference_rows and slot:
            lag = p.lags[row * p.reference_rows + slot - 1] if 0 <= row < p.rows else 0
            if not 1 <= lag <= min(128, row):
                return self.blank
        return self.at(t - lag, lane, j + shift)


class Scale:
    def __init__(self, p):
        blank = single(1) if p.relative else p.levels[0]
        self.p, self.terms, self.columns = (
            p,
            [[p.levels[0]] * 4] * p.lanes,
            defaultdict(lambda: blank),
        )
        self.history = History(p, blank, [blank] * len(p.levels) if p.relative else p.levels)

    def begin(self, t):
        p = self.p
        if p.skew:
            self.terms = self.terms[:1] + self.terms[:-1]
        if p.arrangement == STRETCHES:
            self.terms = [[level] * 4 for level in p.levels[t * p.lanes :][: p.lanes]]
        elif p.arrangement == CHANNELS and t < p.rows:
            self.terms[0] = [p.levels[t]] * 4

    def context(self, t, lane, j):
        p, (latest, fast, medium, slow) = self.p, self.terms[lane]
        w_latest, w_fast, w_medium, w_slow, w_column, *w_taps = p.scale_weights
        blend = slow * w_slow
        if p.column_memory or p.scale_taps:
            near = (self.columns[lane, j] if p.column_memory else single(0)) * w_column
            for tap, weight in zip(p.size_taps, w_taps, strict=True):
                near = near + self.history.tap(t, lane, j, *tap) * weight
            blend = blend + (near * slow if p.relative else near)
        blend = blend + medium * w_medium + fast * w_fast + latest * w_latest
        context = ((bits_of(blend) >> 21) - 468 >> p.context_shift) - p.first_context
        return held(context, 0, p.contexts - 1)

    def update(self, t, lane, j, token):
        p, (latest, fast, medium, slow) = self.p, self.terms[lane]
        size, kept = medium, p.mantissa + p.sides
        if token is not None:
            grown = from_bits((token << 23 - kept) + (127 + kept << 23))
            size = (
                single(token + 2**-8)
                if p.logarithmic
                else min(grown * 0.5, grown - (2**kept - 2**-8))
            )
            size = min(size, slow * 64 + 256)
        noted = self.history.noted[t, lane, j] = (
            size / (slow + size * 2**-7) if p.relative else size
        )
        if token is not None:
            rate = single(1) / single(min(t + 2, 2**p.column_memory))
            self.columns[lane, j] += (noted - self.columns[lane, j]) * rate
        means = zip((fast, medium, slow), (2**-2, 2**-4, 2**-7), strict=True)
        self.terms[lane] = [size, *(mean + (latest - mean) * rate for mean, rate in means)]


class Coders:
    def __init__(self, p, data):
        stored = np.frombuffer(data, "<u2").tolist()
        self.p, self.tables = p, read_tables(p)
        self.states = [
            max(stored[2 * at] | stored[2 * at + 1] << 16, 2**16) for at in range(p.lanes)
        ]
        self.words = iter(stored[2 * p.lanes :])

    def refill(self):
        for lane, state in enumerate(self.states):
            if state < 2**16:
                self.states[lane] = state << 16 | next(self.words)

    def read(self, contexts):
        """The token and the folded residual of each live lane."""
        p, tokens = self.p, {}
        for lane, context in contexts.items():
            rest, slot = divmod(self.states[lane], 1 << p.precision)
            tokens[lane], frequency, offset = self.tables[context][slot]
            self.states[lane] = frequency * rest + offset
        self.refill()
        counts = {
            lane: max((token >> p.mantissa + p.sides) - 1, 0) for lane, token in tokens.items()
        }
        raw = dict.fromkeys(tokens, 0)
        for done in range(0, max(counts.values(), default=0), 16):
            for lane, count in counts.items():
                self.states[lane], bits = divmod(self.states[lane], 1 << held(count - done, 0, 16))
                raw[lane] |= bits << done
            self.refill()
        folded = {}
        for lane, token in tokens.items():
            leading = (token >> p.sides) - (counts[lane] << p.mantissa)
            folded[lane] = (leading << counts[lane] | raw[lane]) << p.sides | token & p.sides
        return tokens, folded


def scaled_reference(column, real):
    column = column - column[0]
    column = column * 2.0 ** (30 - math.frexp(np.abs(column).max())[1])
    return np.where(np.abs(column) < 2.0**-30, 0, column).astype(real)


class Predictor:
    def __init__(self, p, wide, references):
        self.p, self.real, self.bits = p, np.float64 if wide else single, 64 if wide else 32
        self.sets = read_sets(p, self.real)
        edges = [self.as_float(wrapped(anchor << p.anchor_shift, 64)) for anchor in p.anchors]
        references = [scaled_reference(column, self.real) for column in references]
        self.history = History(p, self.real(0), edges, references)

    def as_float(self, integer):
        return np.int64(integer).astype(self.real)

    def halves(self, t, lane, j):
        p = self.p
        taps, variation = [self.history.tap(t, lane, j, *tap) for tap in p.taps], self.real(0)
        for k in range(p.gauge - 2, -1, -1):
            variation = variation + abs(taps[k] - taps[k + 1])
        activity = (bits_of(single(variation) + 1) >> 22) - 254
        chosen = held(activity - p.class_floor >> p.class_shift, 0, p.classes - 1)
        cell_steps = 64 * p.cell_legs or p.steps
        cell = ((t - p.skew * lane) * p.lanes + lane) * -(-p.steps // cell_steps) + j // cell_steps
        total, *weights = self.sets[sum(end <= cell for end in p.page_ends) * p.classes + chosen]
        products = [weight * tap for weight, tap in zip(weights, taps, strict=True)]
        for first in range(len(taps) - 4, -1, -4):
            a, b, c, d = products[first : first + 4]
            total = total + ((a + b) + (c + d))
        return math.floor(2 * held(total, self.as_float(-p.below), self.as_float(p.above)))

    def restore(self, t, lane, j, folded):
        p, halves = self.p, self.halves(t, lane, j) if self.p.taps else 0
        residual = (
            folded if p.fold == UNSIGNED else -(folded + 1) // 2 if folded % 2 else folded // 2
        )
        if p.fold == MIRRORED and halves % 2 == 0:
            residual = -residual
        value = wrapped((halves + 1 >> 1) + residual, self.bits)
        self.history.noted[t, lane, j] = self.as_float(value)
        return wrapped(value + p.centre, 64)

    def skip(self, t, lane, j):
        left = self.history.at(t, lane, j - 1)
        if self.p.arrangement == PICTURE:
            left = np.floor((left + self.history.at(t - 1, lane, j)) * 0.5)
        self.history.noted[t, lane, j] = left


def decode(payload, size, absent=None, references=()):
    """The values, flat, with zeros in the absent places."""
    opening, rest = read_uint(payload)
    length, wide = divmod(opening, 2)
    p = read_parameters(rest[:length], size)
    coders, scale, predictor = Coders(p, rest[length:]), Scale(p), Predictor(p, wide, references)
    values = np.zeros(size, np.int64)
    for t in range(p.rows + p.skew * (p.lanes - 1)):
        scale.begin(t)
        for j in range(p.steps):
            live = {}
            for lane in range(p.lanes):
                row, column = t - p.skew * lane, lane * p.steps + j
                if (
                    0 <= row < p.rows
                    and column < p.width
                    and not (absent is not None and absent[row * p.width + column])
                ):
                    live[lane] = row * p.width + column
            tokens, folded = coders.read({lane: scale.context(t, lane, j) for lane in live})
            for lane in range(p.lanes):
                scale.update(t, lane, j, tokens.get(lane))
                if lane in live:
                    values[live[lane]] = predictor.restore(t, lane, j, folded[lane])
                elif p.taps:
                    predictor.skip(t, lane, j)
    return values
