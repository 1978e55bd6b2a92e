"""Inputs for golden files on both sides of each size or value at which a decoder changes course.

Where a decoder only refuses what lies beyond a limit, the input goes as far as the encoder does.
The numbers are written out, so that they do not follow a constant that is changed. Large inputs
are nearly constant, to keep their files small. `constants.txt` says which files guard what.
"""

import numpy as np

from tests import specimens as make

FAST, MAX = {"level": "fast"}, {"level": "max"}


def _rng():
    return np.random.default_rng(0)


def _steps(shape, moving=0.3):
    """Mostly level along the last axis, with too many steps to be coded as runs."""
    return _rng().choice([-1, 0, 1], shape, p=[moving / 2, 1 - moving, moving / 2]).cumsum(axis=-1)


def _slopes(shape):
    """A quiet picture or volume, which changes along every axis."""
    rng = _rng()
    slopes = sum(np.ix_(*(rng.integers(-1, 2, length).cumsum() for length in shape)))
    return (slopes + (rng.random(shape) < 0.03)).astype(np.int16)


def _tone(shape):
    time = np.arange(np.prod(shape)).reshape(shape)
    return np.rint(2 * np.sin(time / 3.1) + np.sin(time / 7.7)).astype(np.int16)


def _specks(shape, dtype="u1"):
    array = np.zeros(shape, dtype)
    array.flat[_rng().integers(0, array.size, 12)] = range(1, 13)
    return array


def _far_copy(size):
    """Noise at both ends, which only a dictionary of the whole size can match."""
    noise = b"\x7fELF" + _rng().bytes(252)
    return noise + bytes(size - 2 * len(noise)) + noise


def _nested(depth):
    dtype = np.dtype("i2")
    for _ in range(depth):
        dtype = np.dtype([("in", dtype)])
    return np.arange(40, dtype="i2").view(dtype)


def _container():
    yield "large-blocks", _specks(5_000_000), {}
    yield "large-npy", make.npy_bytes(_specks((3, 1_000_000, 2)).T), {}
    yield "fullest-block", _specks((16, 1 << 21)), {}
    yield "longest-axis", np.zeros((0, (1 << 63) - 1), "u1"), {}
    yield "largest-item", np.zeros(0, [("a", "u1", ((1 << 31) - 1,))]), {}
    yield "deepest-record", _nested(16), {}
    yield "escaped-magic", b"\x89SQZ\x01" + _rng().bytes(20), {}
    yield "empty", b"", {}
    yield "lzma-reach-full", _far_copy(1 << 23), {}
    yield "lzma-reach-beyond", np.frombuffer(_far_copy(9 << 20), f"V{3 << 20}"), {}
    for axes in 63, 64:
        shape = (60,) + (1,) * (axes - 1)
        yield f"axes-{axes}-complex", _steps(120).astype("f4").view("c8").reshape(shape), {}
        yield f"axes-{axes}-record", _steps(120).astype("i2").view("i2,i2").reshape(shape), {}


def _sum_of_columns(count):
    """Only the search of `max` gives over four references. The last column makes it worthwhile."""
    terms = _rng().normal(0, 20 * 1.5 ** np.arange(count), (100, count)).astype("i4").T
    return np.rec.fromarrays([*terms, terms.sum(axis=0, dtype="i4"), terms[0] ** 2 % 17 * 9 + 1])


def _about_two_to_the_64():
    """A column that predicts another, and touches 2**64 and the float below."""
    level = -np.abs(_rng().normal(0, 300, 200)).astype(np.int64) - 2
    level[[50, 90]], level[[120, 160]] = 0, -1
    return np.rec.fromarrays([2.0**64 + 2048.0 * level, level])


def _summed(times):
    """Each sum costs the encoder one more transform."""
    series = np.pad(_rng().integers(1, 4, 40), (20, 0))
    for _ in range(times):
        series = series.cumsum()
    return series


def _arrays():
    tile = 5 << 19
    yield "tile-one", _specks((1, tile)), {}
    yield "tile-two", _specks((1, tile + 1)), {}
    yield "tile-uneven", _specks((7, 1001, 803)), {}
    for length in 23, 24:
        yield f"short-axis-{length}", _slopes((2, 30, length)), {}
    yield "square", _slopes((20, 20)), {}
    for count in 3, 4, 5, 6:
        yield f"references-{count}", _sum_of_columns(count), MAX
    yield "largest-reference", _about_two_to_the_64(), {}
    yield "depth-main", _summed(16), {}
    yield "depth-side", _summed(12)[:, None] + np.arange(64), {}


def _tabled(reach, size=600):
    """Hundredths with few distinct values, some a bit off, whose range is `size + reach`."""
    rng = _rng()
    counts = np.append(rng.integers(0, size + reach, 30), [0, size + reach]) + 100_000
    values = counts / 100
    values[::3] = np.nextafter(values[::3], np.inf)
    return rng.choice(values, size)


def _digits(digits, exponents, dtype):
    values = 10 ** _rng().uniform(*exponents, 2100)[np.arange(2100) % 150]
    return np.array([float(f"{value:.{digits}g}") for value in values], dtype)


def _uneven_levels():
    """A tone over levels, among which one gap is far wider than usual and one far narrower."""
    gaps = _rng().integers(900_000, 1_100_000, 40)
    gaps[[17, 23]] = 100, 3_000_000_000
    return gaps.cumsum()[20 + 2 * _tone((2100,)) + np.arange(2100) // 40 % 2]


def _transforms():
    yield "corrections-tabled", _tabled(1 << 16), {}
    yield "corrections-listed", _tabled((1 << 16) + 1), {}
    yield "most-decimals", (_steps(300) + 1001) / 1e22, {}
    yield "most-digits", _digits(14, (-8, 8), "f8"), {}
    yield "least-single-power", _digits(3, (-35, -20), "f4"), {}
    singles = (0.3 + make.walk(300) / 1e7).astype("f4")
    yield "most-printed-decimals", np.rint(singles.astype("f8") * 1e12).astype("i8"), {}
    yield "uneven-levels", _uneven_levels(), MAX


def _two_textures(slices, side):
    """Enough that pictures after the first get several predictors, by activity."""
    rng, half, volume = _rng(), side // 2, _slopes((slices, side, side))
    volume[:, :half] += rng.integers(-30, 30, (slices, 1, side)).cumsum(axis=2).astype("i2")
    volume[:, half:] += rng.integers(-1, 2, (slices, half, 1)).cumsum(axis=1).astype("i2")
    return volume


def _periodic(pattern, size):
    return np.resize(pattern, size) + (_rng().random(size) < 0.3)


def _mostly_missing(size):
    series = np.full(size, np.nan)
    series[-4000:] = _steps(4000)
    return series


def _models():
    for steps in 244, 252, 256:  # in each of two tracks
        yield f"track-{steps}", _steps((17, 2 * steps)), FAST
    for size in (1 << 17) - 1, (1 << 17) + 1:
        yield f"few-tracks-{size}", _mostly_missing(size), FAST
    yield "slices-4", _two_textures(4, 26), {}
    yield "slices-5", _two_textures(5, 40), {}
    yield "four-axes", _slopes((3, 4, 24, 24)), {}
    yield "narrowest-picture", _slopes((16, 16, 16)), FAST
    yield "period-shortest", _periodic([0, 3, 9, 1, 7, 2], 2500), {}
    yield "period-longest", _periodic(_rng().integers(0, 6, 4000), 12_000), {}
    for size in 200, 2100:
        yield f"widest-noise-{size}", _rng().normal(0, 2.0**52, size).astype("i8"), FAST
    for width in 1023, 1024:
        yield f"channel-{width}", _tone((2, width)), MAX
    yield "thinned-learning", _tone((34_000,)), MAX


def _codes():
    rng = _rng()
    given = {"model": "bayes", "family": "poisson", "x0": 0.5, "n0": 1}
    for columns in 1024, 1025:
        yield f"lanes-{columns}", rng.poisson(0.5, (2, columns)), given
    # From one bin for each value to several stages of bins, and a value that is stored raw.
    means = np.array([0.1, 3, 9, 40, 60, 900, 1100, 1e5, 1e9, 1e14])
    draws = {
        "poisson": rng.poisson(means, (12, 10)),
        "geometric": rng.geometric(1 / (1 + means), (12, 10)),
        "gamma_fixed_shape": rng.gamma(means**0.3, means**0.7, (12, 10)),
        "normal_fixed_mean": rng.normal(0, means, (12, 10)),
        "normal_fixed_variance": rng.normal(means, means, (12, 10)),
    }
    for family, values in draws.items():
        values = values.astype(np.int64)
        for code in make.CODES[:3]:
            yield f"spreads-{code}-{family}", values, {"model": code, "family": family}
    for code in make.CODES[3:]:
        yield f"spreads-{code}", values, {"model": code}
    yield "wide-sums", rng.normal(0, 1e9, (3, 24)).astype("i8"), {"model": "alpha0"}
    outliers = np.append(rng.poisson(2, 60), [30, 1000, 1 << 40, (1 << 63) - 1])
    yield "code-outliers", outliers, given
    yield "code-unsigned", rng.poisson(9, 40).astype("u8") + np.uint64(1 << 63), {"model": "gamma"}
    # About one value wide, where a bin's mass is sampled or else taken from the tails.
    for sigma in 1.15, 1.26:
        values = rng.normal(0, sigma, 300).round().astype("i2")
        yield f"spreads-sigma-{sigma}", values, {"model": "plugin", "sigma": sigma}
    for shape in 999, 1000:
        values = rng.gamma(shape, 20 / shape, 300).astype("i2")
        yield f"spreads-shape-{shape}", values, {"model": "plugin", "shape": shape}


def _lines(*columns):
    return "".join(",".join(cells) + "\n" for cells in zip(*columns, strict=True)).encode()


def _tables():
    rng = _rng()
    levels = (make.walk(400) + 5000).tolist()
    for name, exponent in ("greatest", "+403"), ("least", "-397"):
        yield f"exponent-{name}", _lines(f"{level / 1000:.3f}e{exponent}" for level in levels), {}
    for name, scale in ("greatest", 1e250), ("least", 1e-250):
        cells = map(repr, (rng.uniform(1, 9, 150) * scale).tolist())
        yield f"magnitude-{name}", _lines(cells), {}
    units = [a + b for a in "kmnpu" for b in "ABCFHJKW"]
    cells = (f"{level}{units[row % 34]}" for row, level in enumerate(levels))
    yield "most-forms", _lines(cells, map(str, levels)), {}
    moments = np.cumsum(rng.integers(1, 10**6, (2, 60)), axis=1).astype("m8[s]")
    ends = np.datetime64("0001-01-01") + moments[0], np.datetime64("9999-12-31") - moments[1]
    yield "far-years", _lines(*(map(str, end) for end in ends)), {}
    rare = {"model": "bayes", "family": "bernoulli", "x0": 0.001, "n0": 1000}
    yield "most-columns", _lines(*_specks((4096, 128)).clip(0, 1).astype(str)), rare


def inputs():
    """(name, data, options)"""
    for group in _container, _arrays, _transforms, _models, _codes, _tables:
        yield from group()
