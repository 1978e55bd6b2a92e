import json
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import squashcomp
from bench import demo
from corpora.sources import Source
from squashcomp.analysis.ledger import ledger
from squashcomp.cli.app import run
from squashcomp.codes.request import CODES

SAMPLES = Path(__file__).parents[2] / "corpora" / "samples"


@pytest.fixture
def analyze(tmp_path, monkeypatch, capfd):
    """Runs the command on an array or on text, and gives its output, or its complaint."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def call(data, *options, name="data", status=0):
        with open(name, "wb") as file:
            file.write(data.encode()) if isinstance(data, str) else np.save(file, data)
        assert run(["analyze", name, *options]) == status
        out, err = capfd.readouterr()
        return err if status else json.loads(out) if "--json" in options else out

    return call


@pytest.mark.parametrize("model", [*CODES, "auto"])
@pytest.mark.parametrize("name", ["flight-delays.npy", "guitar.wav", "airport-weather.csv"])
def test_the_ledger_adds_up(name, model):
    packed = squashcomp.compress((SAMPLES / name).read_bytes(), model=model, threads=1)
    steps = ledger(packed + packed).steps
    assert steps[-1].total_bits == 16 * len(packed)
    totals = [step.total_bits for step in steps]
    assert list(accumulate(step.bits for step in steps)) == pytest.approx(totals)


def test_the_ledger_of_a_file_is_its_codelength():
    data = Source("normal_fixed_mean", 9, 4).draw((400, 3))
    account = ledger(squashcomp.compress(data, model="squashed", threads=1)).account
    assert account == squashcomp.codelength(data, model="squashed")


def test_the_ledger_measures_the_numbers_of_a_table():
    data = Source("poisson", 50).draw((400, 2))
    text = "".join(f"{a},{'NS'[a % 2]},{b}\n" for a, b in data).encode()
    result = ledger(squashcomp.compress(text, model="squashed", threads=1))
    assert result.account == squashcomp.codelength(data, model="squashed")
    assert 0 < result.other_coded_bytes < result.account.coded_bits / 8


def test_figures_on_overdispersed_counts(analyze):
    data = Source("poisson", 5, 4).draw(2000)
    results = analyze(data, "--json")
    rows = {row["model"]: row for row in results["codes"] if row["family"] == "poisson"}
    best = -stats.poisson(data.mean()).logpmf(data).sum() / np.log(2)
    for model, row in rows.items():
        length = squashcomp.codelength(data, model=model, family="poisson", x0=1, n0=1)
        assert row["real_bits"] == length.real_bits
        assert row["regret_bits"] == pytest.approx(length.density_bits - best)
        assert row["variance_ratio"] == pytest.approx(data.var() / data.mean())
    assert len(rows) == 3
    assert "bernoulli" not in {row["family"] for row in results["codes"]}
    assert results["best_code"]["family"] in results["verdict"]
    assert [row["level"] for row in results["levels"]] == ["fast", "default", "max"]


def test_a_large_file_is_sampled_and_says_so(analyze):
    data = Source("poisson").draw((50, 40))
    assert "a sample, the first 50 rows of 4 columns" in analyze(data, "--values", "200")
    assert "column 3: 50 values" in analyze(data, "--column", "3")


@pytest.mark.parametrize(
    "data",
    [
        np.array(5),
        np.zeros(9, bool),
        np.array([0, 2**64 - 1] * 4, np.uint64),
        np.arange(-12, 12).reshape(2, 3, 4),
    ],
    ids=["scalar", "constant", "extremes", "3-d"],
)
def test_odd_arrays_fit_the_terminal_and_plot(analyze, data):
    assert max(map(len, analyze(data, "--plot", "out.png").splitlines())) <= 80
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
    json.dumps(analyze(data, "--json"), allow_nan=False)


def test_floats_get_the_levels_alone(analyze):
    assert "take integers, not float64" in analyze(np.linspace(0, 1, 50))


def test_names_stay_plain_text(analyze):
    column, name = r"[red]$\bad{$", "\x1b[31m$x^$.csv"
    table = f"{column},b\n" + "".join(f"{i % 7},{i * i % 11}\n" for i in range(60))
    out = analyze(table, name=name)
    assert column in out
    assert "\x1b" not in out
    analyze(table, "--column", column, "--plot", "out.svg", name=name)
    assert column in Path("out.svg").read_text("utf-8")


def test_refusals(analyze):
    data = np.arange(9)
    assert "no column '4'" in analyze(data, "--column", "4", status=1)
    assert "must end in" in analyze(data, "--plot", "out.txt", status=1)
    assert "no numbers" in analyze("just some words", status=1)
    Path("mine.png").write_text("precious")
    assert "mine.png" in analyze(data, "--plot", "mine.png", status=1)
    assert Path("mine.png").read_text() == "precious"


def test_the_demo_restores_its_sample(capsys):
    assert demo.main() == 0
    assert capsys.readouterr().out.count("exactly") == 6
