"""From a file as its package ships it to the corpus's array or bytes.

Each reader imports its own library, so that a missing one costs only the files that need it.
"""

import gzip
import io
import json
import tarfile
import warnings
import wave
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np

EDF_HEADER_BYTES = 256
EDF_BYTES_BEFORE_SAMPLE_COUNTS = 216  # for each channel
OPEN_EPHYS_HEADER_BYTES = 1024
OPEN_EPHYS_RECORD = np.dtype([("head", "V12"), ("samples", ">i2", 1024), ("marker", "V10")])
DCD_HEADER_RECORDS = 3  # the settings, the title and the number of atoms


def exact(values: Any, dtype: str, tolerance: float = 0.0) -> np.ndarray:
    """Convert numbers that are whole, to within `tolerance`, to an integer dtype."""
    values = np.asarray(values)
    result = np.rint(values).astype(dtype)
    if not np.abs(values - result).max() <= tolerance:
        raise ValueError(f"values are not whole numbers that fit {dtype}")
    return result


def as_shipped(file: BinaryIO) -> bytes:
    return file.read()


def seismic(file: BinaryIO) -> np.ndarray:
    import obspy

    return np.stack([trace.data for trace in obspy.read(file)], axis=1).squeeze().astype("int32")


def ecg_counts(file: BinaryIO) -> np.ndarray:
    """Undo the record's calibration: 200 counts per mV, zero at 1024."""
    return exact(np.load(file)["ecg"] * 200 + 1024, "int16", 1e-9)


def edf_first_channel(file: BinaryIO) -> np.ndarray:
    data = file.read()
    channels = int(data[EDF_HEADER_BYTES - 4 : EDF_HEADER_BYTES])
    start = EDF_HEADER_BYTES + EDF_BYTES_BEFORE_SAMPLE_COUNTS * channels
    per_record = np.frombuffer(data, "S8", channels, start).astype(int)
    samples = np.frombuffer(data, "<i2", offset=EDF_HEADER_BYTES * (channels + 1))
    return samples.reshape(-1, per_record.sum())[:, : per_record[0]].ravel()


def emg_microvolts(file: BinaryIO) -> np.ndarray:
    import scipy.io

    return scipy.io.loadmat(file)["Data"][0, 0][:, :64]


def emg_counts(file: BinaryIO) -> np.ndarray:
    """Undo the amplifier's calibration: 5 V over 16 bits at a gain of 150."""
    return exact(emg_microvolts(file)[:32768] / (5e6 / 2**16 / 150), "int16", 1e-3)


def flac_to_wav(file: BinaryIO) -> bytes:
    import soundfile

    with soundfile.SoundFile(file) as flac:
        samples = flac.read(dtype="int32", always_2d=True).astype("<i4")
        width, rate = {"PCM_16": 2, "PCM_24": 3}[flac.subtype], flac.samplerate
    out = io.BytesIO()
    with wave.open(out, "wb") as sound:
        sound.setparams((samples.shape[1], width, rate, 0, "NONE", ""))
        sound.writeframes(samples.view("u1").reshape(-1, 4)[:, 4 - width :].tobytes())
    return out.getvalue()


def dicom(file: BinaryIO) -> np.ndarray:
    import pydicom

    return pydicom.dcmread(file).pixel_array


def nifti(file: BinaryIO) -> np.ndarray:
    """Reverse NIfTI's Fortran axes, which keeps the samples in their stored order."""
    import nibabel

    return np.asarray(nibabel.Nifti1Image.from_bytes(gzip.decompress(file.read())).dataobj).T


def tiff(file: BinaryIO) -> np.ndarray:
    import tifffile

    return tifffile.imread(file)


def fits(file: BinaryIO) -> np.ndarray:
    import astropy.io.fits

    return astropy.io.fits.getdata(file)


def umi_counts(file: BinaryIO) -> np.ndarray:
    """Undo the stored log1p(count / cell total * 10000), which is rounded to 3 decimals."""
    import h5py
    import scipy.sparse

    with h5py.File(file) as cells:
        parts = tuple(cells["raw/X"][key][:] for key in ("data", "indices", "indptr"))
        totals = cells["obs/n_counts"][:][:, None]
    logged = scipy.sparse.csr_matrix(parts).toarray().astype("float64")
    return exact(np.expm1(logged) * totals / 1e4, "int32", 0.1)


def otu_counts(file: BinaryIO) -> np.ndarray:
    import rdata

    with warnings.catch_warnings(action="ignore"):  # rdata warns of each R class it doesn't know
        objects = rdata.conversion.convert(rdata.parser.parse_data(file.read(), extension=".rda"))
    return exact(objects["GlobalPatterns"].otu_table, "int32")


def sea_temperature(file: BinaryIO) -> np.ndarray:
    import h5py

    with h5py.File(file) as analysis:
        field = analysis["surface_temperature"][...]
    return np.where(field > 1e19, np.float32("nan"), field)


def gzipped_numbers(file: BinaryIO, **layout: Any) -> np.ndarray:
    with gzip.open(file) as text:
        return np.loadtxt(text, **layout)


def prices(file: BinaryIO) -> np.ndarray:
    return gzipped_numbers(file, delimiter=",", skiprows=1, usecols=(2, 3, 4, 5))


def _flights(file: BinaryIO) -> Any:
    import pandas

    return pandas.read_csv(file, compression="zip")


def flight_column(name: str, dtype: str) -> Callable[[BinaryIO], np.ndarray]:
    return lambda file: exact(_flights(file)[name].dropna(), dtype)


def departure_times(file: BinaryIO) -> np.ndarray:
    flights = _flights(file)
    hours = flights["time_hour"].str.removesuffix("Z").to_numpy("datetime64[s]")
    return hours.astype("int64") + 60 * flights["minute"].to_numpy()


def _codes(column: Any) -> np.ndarray:
    """A pandas column's categories, numbered alphabetically."""
    return exact(column.factorize(sort=True)[0], "uint8")


def destination_codes(file: BinaryIO) -> np.ndarray:
    return _codes(_flights(file)["dest"])


def open_ephys(*channels: BinaryIO) -> np.ndarray:
    """A .continuous file for each channel, as [time, channel]."""
    records = (
        np.frombuffer(file.read(), OPEN_EPHYS_RECORD, offset=OPEN_EPHYS_HEADER_BYTES)
        for file in channels
    )
    return np.stack([channel["samples"].ravel() for channel in records], axis=1)


def gait_sensors(file: BinaryIO) -> np.ndarray:
    """The readings, without the two header lines and the column of sample numbers."""
    return np.loadtxt(file, delimiter=",", skiprows=2)[:, 1:]


def png(file: BinaryIO) -> np.ndarray:
    import imagecodecs

    return imagecodecs.png_decode(file.read())


def digits(file: BinaryIO) -> np.ndarray:
    """Each line is a picture's pixels and then its label."""
    return gzipped_numbers(file, delimiter=",", dtype="uint8")[:, :-1].reshape(-1, 28, 28)


def luma(file: BinaryIO) -> np.ndarray:
    """H.264 specifies decoding exactly, so every decoder gives these values."""
    import av

    with av.open(file) as video:
        return np.stack([frame.to_ndarray()[: frame.height] for frame in video.decode(video=0)])


def graph_neighbours(file: BinaryIO) -> np.ndarray:
    """A METIS graph has a header line, and then each vertex's neighbours, numbered from 1."""
    file.readline()
    return np.array(file.read().split(), "int32") - 1


def armadillo_triangles(file: BinaryIO) -> np.ndarray:
    """An OFF file has its counts, the vertices, and each face's size and vertex numbers."""
    with tarfile.open(fileobj=file) as data:
        _, counts, *lines = data.extractfile("data/meshes/armadillo.off").read().splitlines()
    return np.loadtxt(lines[int(counts.split()[0]) :], "int32")[:, 1:]


def air_temperature(file: BinaryIO) -> np.ndarray:
    import scipy.io

    with scipy.io.netcdf_file(file) as model:
        return model.variables["T"][...]


def _fortran_records(file: BinaryIO) -> Iterator[bytes]:
    while length := file.read(4):
        yield file.read(int.from_bytes(length, "little"))
        file.read(4)  # the length again


def trajectory(file: BinaryIO) -> np.ndarray:
    """A DCD file with no unit cell has a record for each of a frame's x, y and z."""
    axes = [
        np.frombuffer(axis, "<f4") for axis in list(_fortran_records(file))[DCD_HEADER_RECORDS:]
    ]
    return np.reshape(axes, (-1, 3, len(axes[0]))).transpose(0, 2, 1)


def positions(file: BinaryIO) -> np.ndarray:
    reports = json.loads(gzip.decompress(file.read()))
    return np.array([(report["latitude"], report["longitude"]) for report in reports])


def r_dataset_codes(column: str) -> Callable[[BinaryIO], np.ndarray]:
    def read(file: BinaryIO) -> np.ndarray:
        import pandas

        return _codes(pandas.read_pickle(file, compression="xz")[column])

    return read
