"""Opening a ZIP, with bounds that are checked before anything is unpacked."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from mdmem.config.settings import MB
from mdmem.errors import MdmemError, invalid, over_limit

MAGIC = b"PK"
MOST_ENTRIES = 1_000_000
# Real text packs to a tenth or a twentieth. A large file that packs far better is a trap.
MOST_RATIO, ANY_RATIO_UP_TO = 250, 64 * MB


@contextmanager
def damage() -> Iterator[None]:
    """Turn the errors of a damaged ZIP into an `MdmemError`."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise invalid(f"it is cut short or damaged ({error})", "get another copy") from None


def open_zip(file: Path | IO[bytes], setting: str, most: int) -> zipfile.ZipFile:
    with damage():
        archive = zipfile.ZipFile(file)
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    packed = sum(member.compress_size for member in members)
    fault = None
    if any(member.flag_bits & 1 for member in members):
        fault = invalid("it is encrypted", "unpack it with its password first")
    elif size > most:
        fault = over_limit("unpacked, it", setting, most)
    elif len(members) > MOST_ENTRIES or size > max(packed * MOST_RATIO, ANY_RATIO_UP_TO):
        message = (
            f"it unpacks to {size:,} bytes in {len(members):,} files, over the limit for its size"
        )
        fault = MdmemError("limit", message, "if you trust it, unpack it yourself")
    if fault:
        archive.close()
        raise fault
    return archive
