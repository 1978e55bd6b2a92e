"""Compiling is never part of a time, and a long job runs only once without it."""

import numba

from bench import timing


def test_a_job_is_repeated_only_if_it_compiled(monkeypatch):
    monkeypatch.setattr(timing, "REPEATS", 0)
    kernel, calls = numba.njit(lambda: 7), []

    def job():
        calls.append(kernel())
        return len(calls)

    assert timing.warm(job)[0] == 2
    assert timing.warm(job)[0] == 3
