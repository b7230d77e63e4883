"""How kernels are compiled, and a disk cache that cannot go stale.

Numba's own cache watches only the file that defines a kernel, and misses a change in the helpers
that it calls. Ours is keyed by all of the engine's source, and lives in the user's cache folder.
"""

import contextlib
import hashlib
import logging
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching
from numba.extending import register_jitable

from nudgenet.engine.host import VECTOR_UNIT

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counting. There is no fastmath: it would let
# the run that compiles round differently from the runs that load the cache.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _cache_folder() -> str:
    digest = hashlib.sha256(f"{numba.__version__} {VECTOR_UNIT}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("NUDGENET_CACHE") or platformdirs.user_cache_dir("nudgenet")
    return os.path.join(root, digest.hexdigest()[:16])


@cache
def _announce_compiling() -> None:
    logging.getLogger("nudgenet").info(
        "Compiling the engine for this processor. This happens once, and takes 10 to 20 seconds."
    )


class _Locator(caching._CacheLocator):
    def get_cache_path(self) -> str:
        return _cache_folder()

    def get_source_stamp(self) -> str:
        return os.path.basename(_cache_folder())

    def get_disambiguator(self) -> str:
        return "kernel"

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> "_Locator":
        return cls()


class _Cache(caching.FunctionCache):
    """A cache that is unwritable or damaged costs compile time, and nothing else."""

    class _impl_class(caching.CompileResultCacheImpl):
        _locator_classes = [_Locator]  # noqa: RUF012

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Skips the base class's refresh of the context, which loads all of the compiler.
        with contextlib.suppress(Exception):
            if compiled := self._load_overload(sig, target_context):
                return compiled
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):
            try:
                super().save_overload(sig, data)
            except Exception:
                self.flush()  # Saving reads the index first, so a damaged one must go.
                super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, register_jitable(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A helper that is part of an inner loop."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast(Function, register_jitable(**options)(function))
