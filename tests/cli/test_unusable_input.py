"""Honest mistakes get an error that names the real cause."""

import numpy as np
import pytest

import squashcomp
from squashcomp.cli.app import run


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compress", "empty.npy", "-o", ""], "the name of the output is empty"),
        (["test", "-T", "-1", "short.sqz"], "threads must be at least 0"),
        (["analyze", "empty.npy"], "the npy data has no values"),
    ],
)
def test_the_error_names_the_cause(tmp_path, monkeypatch, capfd, arguments, cause):
    monkeypatch.chdir(tmp_path)
    np.save("empty.npy", np.zeros((0, 3), "i2"))
    (tmp_path / "short.sqz").write_bytes(squashcomp.compress(b"short"))
    assert run(arguments) == 1
    assert cause in capfd.readouterr().err
