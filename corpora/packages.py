"""Files from inside pinned PyPI and Debian packages, which are downloaded and never installed."""

import io
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# One fixed target, so that every machine picks the same wheel.
WHEEL_TAGS = [
    "--only-binary=:all:",
    "--python-version=3.12",
    "--platform=manylinux_2_28_x86_64",
    "--platform=manylinux2014_x86_64",
]


@dataclass(frozen=True)
class Package:
    kind: Literal["wheel", "sdist", "deb"]
    name: str
    version: str

    def _download_command(self) -> list[str]:
        if self.kind == "deb":
            return ["apt-get", "download", "-qq", f"{self.name}={self.version}"]
        pip = [sys.executable, "-m", "pip", "download", "-qq", "--no-deps"]
        form = WHEEL_TAGS if self.kind == "wheel" else [f"--no-binary={self.name}"]
        return [*pip, *form, f"{self.name}=={self.version}"]

    def fetch(self, downloads: Path) -> Path:
        """The package's archive, downloaded on first use."""
        folder = downloads / f"{self.name}-{self.version}"
        if not folder.exists():
            downloads.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=downloads) as scratch:
                partial = Path(scratch, "download")
                partial.mkdir()
                subprocess.run(self._download_command(), cwd=partial, check=True)
                partial.rename(folder)
        (archive,) = folder.iterdir()
        return archive

    def open(self, inner: str, downloads: Path) -> io.BytesIO:
        """One file from inside the package."""
        archive = self.fetch(downloads)
        if self.kind == "wheel":
            with zipfile.ZipFile(archive) as wheel:
                return io.BytesIO(wheel.read(inner))
        if self.kind == "deb":
            packed = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", archive])
            inner = f"./{inner}"
        else:
            packed = archive.read_bytes()
        with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
            return io.BytesIO(tar.extractfile(inner).read())
