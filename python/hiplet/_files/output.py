"""The one way to write a file: an older one survives any failure, and a stream is appended to."""

import contextlib
import errno
import os
import re
import secrets
import stat
import sys
from collections.abc import Iterator
from typing import BinaryIO


def descriptor_of(path: str) -> int | None:
    """Of a name such as /dev/stdout. Opening that anew would lose the file's place and mode."""
    for _ in range(40):  # Linux follows no more links than this
        folder, name = os.path.split(path)
        folder = os.path.realpath(folder)
        if re.fullmatch(rf"/proc/{os.getpid()}(/task/\d+)?/fd", folder) and name.isdecimal():
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def is_stream(path: str) -> bool:
    return descriptor_of(path) is not None or (os.path.exists(path) and not os.path.isfile(path))


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[int]:
    """The file has no name until it is whole, so that not even a kill leaves part of it behind."""
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    folder, name = os.path.split(os.path.realpath(path))
    temporary = f".hiplet-{secrets.token_hex(8)}"
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, at := os.open(folder, os.O_PATH))
        stack.callback(_remove, temporary, at)
        try:
            file = os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o666, dir_fd=at)
        except OSError:  # network file systems have no nameless files
            file = os.open(temporary, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666, dir_fd=at)
        stack.callback(os.close, file)
        with contextlib.suppress(FileNotFoundError):
            os.fchmod(file, stat.S_IMODE(os.stat(path).st_mode))
        yield file
        os.fsync(file)  # where a full disk may first show
        if not os.fstat(file).st_nlink:
            os.link(f"/proc/self/fd/{file}", temporary, dst_dir_fd=at)
        os.replace(temporary, name, src_dir_fd=at, dst_dir_fd=at)


def _remove(name: str, folder: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(name, dir_fd=folder)


@contextlib.contextmanager
def created(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """The block may close the file that it is given. An `OSError` gets the file's name."""
    name = os.fsdecode(path)
    try:
        with contextlib.ExitStack() as stack:
            if (descriptor := descriptor_of(name)) is not None:
                sys.stdout.flush()
            elif is_stream(name):
                stack.callback(os.close, descriptor := os.open(name, os.O_WRONLY))
            else:
                descriptor = stack.enter_context(_replacing(name))
            yield stack.enter_context(open(descriptor, "wb", closefd=False))
    except OSError as error:
        error.filename = name if error.errno else None
        raise
