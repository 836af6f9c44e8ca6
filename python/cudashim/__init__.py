"""Load CUDA libraries with cudashim's help, in a process that was started without it.

>>> import cudashim
>>> cudashim.enable()
"""

import ctypes
import os

__all__ = ["LoadError", "enable", "load"]

_MESSAGE_SIZE = 1 << 14
_SHIM = os.path.join(os.path.dirname(__file__), "libcudashim.so")


class LoadError(OSError):
    """A library could not be loaded. The message gives the reason and, if one is known, the fix."""


def enable() -> None:
    """Give this process the shim from now on, as LD_PRELOAD would have. Then import again."""
    function = ctypes.CDLL(_SHIM).cudashim_enable
    function.restype = None
    function()


def load(name: "str | os.PathLike[str]", mode: int = os.RTLD_LOCAL) -> ctypes.CDLL:
    """Like `ctypes.CDLL(name, mode)`, but supply the library, or what it needs, if that is missing.

    `name` is a library's name, or the path of a library or an extension module. The library stays
    loaded, so an import that failed for want of it can be tried again.

    Raises LoadError if nothing installed will do.
    """
    # pathlib drops a leading "./", which would turn a path into a name.
    file = name if isinstance(name, str) else os.path.abspath(name)
    if "\0" in file:
        raise ValueError("embedded null byte")

    function = ctypes.CDLL(_SHIM).cudashim_load
    function.argtypes = [ctypes.c_char_p, ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t]
    function.restype = ctypes.c_void_p
    message = ctypes.create_string_buffer(_MESSAGE_SIZE)
    handle = function(os.fsencode(file), mode | os.RTLD_NOW, message, _MESSAGE_SIZE)
    if not handle:
        raise LoadError(os.fsdecode(message.value))
    return ctypes.CDLL(file, handle=handle)
