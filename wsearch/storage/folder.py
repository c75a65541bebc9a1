"""Saving and loading. Replacing the manifest is the one step that changes what an index is."""

import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
lazy import pandas as pd
lazy from filelock import FileLock

from wsearch.common.errors import StorageError
from wsearch.common.files import replacing, reporting, sync_folder
from wsearch.common.names import option
from wsearch.storage import manifest, segments
from wsearch.storage.manifest import Manifest, Segment, damaged

_LOCK = ".wsearch.lock"
_TEMPORARY = re.compile(
    rf"\.({manifest.NAME}|{manifest.SEGMENT_NAME.pattern})\.[0-9a-f]{{16}}\.tmp"
)


@dataclass(frozen=True)
class Saved:
    """Where an index was last loaded from or saved to, and what was there."""

    path: Path
    revision: str
    segments: tuple[Segment, ...]  # The files there that hold the index's first rows

    @property
    def is_stale(self) -> bool:
        return Folder(self.path).manifest().revision != self.revision

    def without_segments(self) -> Saved:
        return Saved(self.path, self.revision, ())


class Fetched(NamedTuple):
    """One whole state of a folder, checked and not yet parsed."""

    state: Manifest
    contents: list[pa.Buffer]  # One for each segment


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        if "://" in str(path):
            raise StorageError(f"An index lives on a file system, local or mounted, not at {path}.")

    def absolute(self) -> Folder:
        return Folder(self.path.resolve())

    def manifest(self) -> Manifest:
        file = self.path / manifest.NAME
        if not self.path.exists():
            raise StorageError(f"There is no index or table at {self.path}.")
        if not file.exists():
            raise StorageError(f"{self.path} is not an index: {file} is missing.")
        with reporting(f"read {file}"):
            return Manifest.from_bytes(file.read_bytes(), str(file))

    def saved(self, state: Manifest) -> Saved:
        return Saved(self.path.resolve(), state.revision, state.segments)

    def fetch(self) -> Fetched:
        """Readers take no lock, so a read-only folder is fine."""
        while True:
            state = self.manifest()
            try:
                return Fetched(state, self._contents(state.segments))
            except StorageError:
                if self.manifest().revision == state.revision:
                    raise  # Otherwise a writer cleared the old files just now.

    def read_segments(
        self, wanted: Sequence[Segment], contents: list[pa.Buffer] | None = None
    ) -> list[pd.DataFrame]:
        """From their `contents`, if those have been fetched."""
        paths = [str(self.path / segment.file) for segment in wanted]
        return list(
            map(segments.parse_segment, contents or self._contents(wanted), paths, strict=True)
        )

    def _contents(self, wanted: Sequence[Segment]) -> list[pa.Buffer]:
        paths = [self.path / segment.file for segment in wanted]
        with reporting(f"read {self.path}"), ExitStack() as stack:
            for path in paths:
                if path.is_symlink() or not path.is_file():
                    raise damaged(path, "it is a link" if path.is_symlink() else "it is missing")
            files = [stack.enter_context(path.open("rb")) for path in paths]
            return list(map(segments.fetch_segment, wanted, map(str, paths), files, strict=True))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for other writers. The lock dies with its process, and a thread may nest it."""
        with ExitStack() as stack:
            with reporting(f"write to {self.path}"):
                stack.enter_context(FileLock(self.path.resolve() / _LOCK, is_singleton=True))
            yield

    def check_writable(self, origin: Saved | None, *, overwrite: bool) -> bool:
        """Refuse a save that would lose something. Returns whether the folder holds `origin`."""
        if not self.path.exists():
            return False
        with reporting(f"read {self.path}"):
            names = {file.name for file in self.path.iterdir()} if self.path.is_dir() else {""}
        if all(name == _LOCK or _TEMPORARY.fullmatch(name) for name in names):
            return False  # Empty, but for what a first save left when it was cut short
        if (
            not any(manifest.SEGMENT_NAME.fullmatch(name) for name in names)
            and not self._is_marked()
        ):
            raise StorageError(f"{self.path} exists and is not an index, so it is left alone.")
        if origin and origin.path == self.path.resolve():
            with suppress(StorageError):
                if self.manifest().revision == origin.revision:
                    return True
                overwrite = False
            if not overwrite:
                raise StorageError(
                    f"{self.path} has changed since this index was loaded, so saving would lose "
                    "that change. Load it again, or use wsearch.edit(), which waits its turn."
                )
        if not overwrite:
            raise StorageError(
                f"{self.path} already holds an index. {option('overwrite', True)} replaces it."
            )
        return False

    def _is_marked(self) -> bool:
        with suppress(OSError):
            return b'"wsearch_format"' in (self.path / manifest.NAME).read_bytes()
        return False

    def write(
        self,
        definition: dict[str, Any],
        write_segments: Callable[[Folder, Sequence[Segment]], Sequence[Segment]],
        origin: Saved | None,
        *,
        overwrite: bool,
    ) -> Saved:
        """`write_segments` is given the files of `origin`, if they are here to be reused."""
        self.check_writable(origin, overwrite=overwrite)  # Before leaving even a lock behind
        with reporting(f"save {self.path}"):
            self.path.mkdir(parents=True, exist_ok=True)
            with self.locked():
                holds_origin = self.check_writable(origin, overwrite=overwrite)
                try:
                    self._clear_leftovers()
                    reused = origin.segments if origin and holds_origin else ()
                    files = tuple(write_segments(self.absolute(), reused))
                    state = Manifest(secrets.token_hex(16), definition, files)
                    with replacing(self.path / manifest.NAME) as file:
                        file.write(state.to_bytes())
                finally:
                    self._clear_leftovers()
        return self.saved(state)

    def write_segment(self, records: pd.DataFrame) -> Segment:
        name = segments.new_name()
        with replacing(self.path / name) as file:
            return segments.write_segment(records, name, file)

    def _clear_leftovers(self) -> None:
        """Delete the data files that the manifest does not name. Other files are the user's."""
        try:
            exists = (self.path / manifest.NAME).exists()
            live = {segment.file for segment in self.manifest().segments} if exists else set()
        except StorageError:
            return  # Nobody knows which files a damaged or newer manifest needs.
        for file in self.path.iterdir():
            if _is_data(file.name) and file.name not in live and (exists or file.suffix == ".tmp"):
                file.unlink()
        sync_folder(self.path)


def _is_data(name: str) -> bool:
    return bool(manifest.SEGMENT_NAME.fullmatch(name) or _TEMPORARY.fullmatch(name))
