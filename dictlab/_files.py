"""Where the bundled files are, and how to write a file in one piece."""

import csv
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def bundled(folder: str) -> Path:
    """Return the ``"data"`` or ``"notebooks"`` folder, from a wheel or from a checkout."""
    package = Path(__file__).parent
    in_wheel = package / "_bundled" / folder
    return in_wheel if in_wheel.is_dir() else package.parent / folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path that becomes `path` only if the block finishes."""
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise type(error)(f"cannot write {str(path)!r}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def make_writable_folder(folder: Path) -> None:
    """Make `folder` if need be, and find out now, before long work, that it takes files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise type(error)(f"cannot write to {str(folder)!r}: {error.strerror}") from None


def write_csv(path: Path, lines: list[tuple[object, ...]]) -> None:
    """Write a CSV file in one piece."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(lines)
