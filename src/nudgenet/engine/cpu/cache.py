"""Compiled kernels on disk, in a cache that can be neither stale nor damaged.

Numba's own watches only the file that defines a kernel, and so misses a change in the helpers that
it calls. It also runs whatever bytes it finds, and its index can come to name the wrong file. It
has no public way to be replaced, so this leans on private parts, and pyproject.toml bounds Numba's
version: `Dispatcher._cache`, `CompileResult._reduce` and `CompileResult._rebuild`.
"""

import contextlib
import hashlib
import logging
import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, compiler, serialize

from nudgenet.engine.cpu.host import VECTOR_UNIT

_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def _folder() -> Path:
    versions = numba.__version__, sys.implementation.cache_tag, getattr(sys, "abiflags", "")
    digest = hashlib.sha256(f"{versions} {VECTOR_UNIT}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("NUDGENET_CACHE") or platformdirs.user_cache_dir("nudgenet")
    return Path(root, digest.hexdigest()[:16])


@cache
def _announce_compiling() -> None:
    logging.getLogger("nudgenet").info(
        "Compiling the engine for this processor. This happens once, and takes 10 to 20 seconds."
    )


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


class _KernelCache(caching.NullCache):
    """A file for each signature and processor: a checksum, and then the machine code.

    A file that is missing, half written or damaged costs compile time, and nothing else.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = hashlib.sha256(f"{signature} {codegen.magic_tuple()}".encode()).hexdigest()
        return _folder() / f"{self._name}-{key[:16]}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first refresh the context, which loads all of the compiler.
        path = self._path(sig, target_context.codegen())
        with contextlib.suppress(OSError):
            stored = path.read_bytes()
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == _checksum(path, code):
                return compiler.CompileResult._rebuild(target_context, *pickle.loads(code))
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        path, code = self._path(sig, cres.codegen), serialize.dumps(cres._reduce())
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_checksum(path, code) + code)


def keep_on_disk(dispatcher: Any, function: Callable[..., Any]) -> None:
    dispatcher._cache = _KernelCache(f"{function.__module__}.{function.__name__}")
