"""Reads parts of remote files."""

import http.client
import io
import shutil
import tarfile
import tempfile
import urllib.request
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from .errors import Unconfirmed

TIMEOUT_SECONDS = 180
BLOCK_BYTES = 1 << 18


def request(url: str, headers: dict[str, str] | None = None) -> Any:
    """Return the response to a GET of `url`."""
    return urllib.request.urlopen(
        urllib.request.Request(url, headers=headers or {}), timeout=TIMEOUT_SECONDS
    )


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn a failure to fetch or unpack `what` into Unconfirmed."""
    try:
        yield
    except (
        OSError,
        EOFError,
        http.client.HTTPException,
        tarfile.TarError,
        zipfile.BadZipFile,
    ) as error:
        raise Unconfirmed(f"cannot read {what}: {error}") from error


@contextmanager
def open_seekable(url: str) -> Iterator[IO[bytes]]:
    """Open `url` by range requests, or as a temporary copy if its server ignores them."""
    with request(url, {"Range": "bytes=0-0"}) as response:
        if response.status == http.HTTPStatus.PARTIAL_CONTENT:
            size = int(response.headers["Content-Range"].rpartition("/")[2])
            yield io.BufferedReader(_Ranges(url, size), BLOCK_BYTES)
        else:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(response, copy)
                yield copy


class _Ranges(io.RawIOBase):
    def __init__(self, url: str, size: int) -> None:
        self._url, self._size, self._position = url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._size - self._position)
        if count <= 0:
            return 0
        span = f"bytes={self._position}-{self._position + count - 1}"
        with request(self._url, {"Range": span}) as response:
            if response.status != http.HTTPStatus.PARTIAL_CONTENT:
                raise OSError("the server stopped answering range requests")
            buffer[:count] = response.read()
        self._position += count
        return count

    def readall(self) -> bytes:
        rest = bytearray(max(0, self._size - self._position))
        self.readinto(rest)
        return bytes(rest)
