"""Arrays whose stretches come again, or whose values are symbols. Each takes a generator."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def looked_up_rows(rng):
    return rng.normal(size=(20, 32)).astype("f4")[rng.integers(0, 20, 2000)]


def panel(rng, hours=40):
    values = rng.normal(size=(hours, 200))
    for hour in range(1, hours):
        kept = rng.random(200) < 0.4
        values[hour, kept] = values[hour - 1, kept]
    return values.ravel()


def tiles(rng):
    shapes = rng.integers(0, 4, (12, 16, 16), "u1")
    return shapes[rng.integers(0, 12, (16, 16))].transpose(0, 2, 1, 3).reshape(256, 256)


def windows(rng):
    return sliding_window_view(rng.normal(size=2000), 32).copy()


def shifted_phrases(rng):
    phrases = rng.integers(0, 5000, (20, 30))
    return (phrases[rng.integers(0, 20, 400)] + rng.integers(0, 1 << 40, (400, 1))).ravel()


def stamped_picture(rng):
    """A smooth picture, of which less than half is covered by one noisy stamp."""
    picture = rng.integers(-1, 2, (48, 64)).cumsum(axis=0).astype("i2")
    stamp = rng.integers(0, 4000, (8, 12))
    for top, left in rng.integers(0, (40, 52), (20, 2)):
        picture[top : top + 8, left : left + 12] = stamp
    return picture


def labelled_regions(rng):
    places = np.indices((16, 80, 80)).reshape(3, -1).T
    seeds = rng.integers(0, (16, 80, 80), (30, 3))
    nearest = ((places[:, None] - seeds) ** 2).sum(axis=2).argmin(axis=1)
    return rng.permutation(250)[nearest].reshape(16, 80, 80).astype("u1")


def clustered_times(rng, size=4000):
    """Intervals that lie in a few clusters far apart, each of which tends to follow another."""
    clusters = rng.choice([1, 1, 1, 2], size).cumsum() % 4
    return (np.array([60, 900, 86_400, 3600])[clusters] + rng.integers(0, 3, size)).cumsum()


def decided_column(rng):
    """Records whose last field follows from the other two."""
    first, second = rng.integers(0, 6, (2, 3000))
    last = rng.integers(0, 5000, (6, 6))[first, second]
    return np.rec.fromarrays([first, second, last]).view(np.ndarray)
