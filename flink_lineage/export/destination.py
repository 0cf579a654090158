"""Puts an export in place whole, or not at all."""

import contextlib
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path


class ExportError(Exception):
    """The message says what happened and what to do next."""


@contextlib.contextmanager
def staged(path: Path, *, folder: bool) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block succeeds."""
    try:
        target = path.resolve()
        if folder and target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise ExportError(
                f"this format is a folder, and {path} exists: name a new or empty one"
            )
        if not folder and target.exists() and not target.is_file():
            raise ExportError(f"this format is one file, and {path} is not a file: name another")
        with tempfile.TemporaryDirectory(prefix=".export-", dir=target.parent) as scratch:
            draft = Path(scratch, "draft")
            if folder:
                draft.mkdir()
            yield draft
            draft.replace(target)
    except OSError as error:
        raise ExportError(f"cannot write {path}: {error.strerror}") from error


@contextlib.contextmanager
def zipped(path: Path, name: str) -> Iterator[Path]:
    """A folder to write to, which becomes the archive `path`. Equal files give equal bytes."""
    with staged(path, folder=False) as draft:
        (folder := draft.with_name(name)).mkdir()
        yield folder
        with zipfile.ZipFile(draft, "w") as archive:
            for file in sorted(folder.iterdir()):
                entry = zipfile.ZipInfo(f"{name}/{file.name}")  # dated 1980, not now
                entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
                entry.file_size = file.stat().st_size
                with file.open("rb") as source, archive.open(entry, "w") as target:
                    shutil.copyfileobj(source, target)


def write_text(path: Path, chunks: Iterator[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(chunks)
