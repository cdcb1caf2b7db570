"""The files of a model or a texture, kept so that a pickle needs none of them."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path


class Files:
    """The contents of a file and of those that it names, as they were when it was loaded."""

    def __init__(self, path: Path, references: Iterable[str | Path] = ()) -> None:
        # Names are kept as their parts below the root, which mean the same on every system.
        self.main = _parts(path)
        self.contents = {self.main: path.read_bytes()}
        for reference in map(Path, references):
            # The importer has warned of a file that is missing or cannot be read.
            with contextlib.suppress(OSError):
                if reference.is_file():
                    self.contents[_parts(reference)] = reference.read_bytes()

    @contextlib.contextmanager
    def restored(self) -> Iterator[Path]:
        """Writes the files to a temporary folder, and gives the path of the first."""
        with tempfile.TemporaryDirectory(prefix="triptych-") as folder:
            for parts, content in self.contents.items():
                path = Path(folder, *parts)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            yield Path(folder, *self.main)


def _parts(path: Path) -> tuple[str, ...]:
    return Path(os.path.abspath(path)).parts[1:]
