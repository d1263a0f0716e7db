"""The calls through which a function reaches clocks, files and the system's entropy."""

from collections.abc import Iterator
from types import BuiltinFunctionType, FrameType, ModuleType

from frit._core._guards import Author
from frit._outside.authors import author_of
from frit._outside.bytecode import last_argument

# The modules and classes through which a program reaches the clock, files and other processes.
_IMPURE_OWNERS = {"time", "posix", "io", "_io", "_socket", "select", "mmap", "_sqlite3", "sqlite3"}
_IMPURE_NAMES = {"open", "input", "now", "utcnow", "today", "fromfile", "tofile", "globals"}
_IMPURE_NAMES |= {"start_new_thread", "start_joinable_thread"}
_PURE_NAMES = {"fspath", "cpu_count", "getpid", "sleep", "flush", "isatty", "sched_getaffinity"}
# These reach files from native code, of which no event tells.
FILE_PACKAGES = {"h5py", "netCDF4", "soundfile", "tables"}


def is_impure(function: BuiltinFunctionType) -> bool:
    """Whether a native function may give another result when it is called again."""
    if function.__name__ in _PURE_NAMES:
        return False
    owner = function.__self__
    kinds = () if isinstance(owner, ModuleType) else type(owner).__mro__
    modules = {function.__module__, *(kind.__module__ for kind in kinds)}
    is_seeding = "_random" in modules and function.__name__ == "seed"
    return (
        is_seeding or function.__name__ in _IMPURE_NAMES or not _IMPURE_OWNERS.isdisjoint(modules)
    )


def _library_frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None and author_of(frame.f_globals) is not Author.USER:
        yield frame
        frame = frame.f_back


def is_for_display(frame: FrameType) -> bool:
    """Whether the call comes from a progress bar, which is no more state than `print` is."""
    modules = (str(each.f_globals.get("__name__")) for each in _library_frames(frame))
    return any(module.startswith("tqdm.") for module in modules)


def is_unseeded(frame: FrameType, function: str) -> bool:
    """Whether entropy that is being fetched will be used. Some generators replace it at once."""
    if function == "seed":
        return frame.f_locals.get("a", 0) is None
    while frame.f_back is not None and frame.f_globals.get("__name__") in ("random", "secrets"):
        frame = frame.f_back
    if frame.f_globals.get("__name__") == "numpy.random._pickle":
        return False
    return "RandomState" not in frame.f_code.co_names or last_argument(frame) is None
