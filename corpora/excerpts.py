"""Cut the committed samples out of the corpus: `python -m corpora.excerpts CORPUS_DIR`.

Only the corpus's CC0 files are used. README.md in this folder gives the credits.
"""

import argparse
import wave
from pathlib import Path

import numpy as np

SAMPLES = Path(__file__).with_name("samples")
FLIGHTS = 6_000  # the first week of 2013
WEATHER_ROWS = 500
AUDIO_FRAMES = 8_820  # a fifth of a second
HOUR_SECONDS = 3_600
DAY_SECONDS = 86_400


def cut_flights(corpus: Path) -> None:
    columns = {
        name: np.load(corpus / f"column-flight-{name}.npy")
        for name in ("times", "delays", "destinations")
    }
    for name, values in columns.items():
        np.save(SAMPLES / f"flight-{name}.npy", values[:FLIGHTS])

    seconds = columns["times"] - columns["times"].min() // DAY_SECONDS * DAY_SECONDS
    np.save(SAMPLES / "flights-per-hour.npy", np.bincount(seconds // HOUR_SECONDS).astype("<i2"))
    days, destinations = seconds // DAY_SECONDS, columns["destinations"]
    daily = np.zeros((days.max() + 1, destinations.max() + 1), "u1")
    np.add.at(daily, (days, destinations), 1)
    np.save(SAMPLES / "flights-per-day-and-destination.npy", daily)


def cut_weather(corpus: Path) -> None:
    lines = (corpus / "table-airport-weather.csv").read_bytes().splitlines(keepends=True)
    (SAMPLES / "airport-weather.csv").write_bytes(b"".join(lines[: 1 + WEATHER_ROWS]))


def cut_audio(corpus: Path) -> None:
    with (
        wave.open(str(corpus / "audio-guitar.wav")) as source,
        wave.open(str(SAMPLES / "guitar.wav"), "wb") as excerpt,
    ):
        source.setpos(source.getframerate())
        excerpt.setparams(source.getparams())
        excerpt.writeframes(source.readframes(AUDIO_FRAMES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    for cut in (cut_flights, cut_weather, cut_audio):
        cut(corpus)


if __name__ == "__main__":
    main()
