"""Machine code for a request: from the disk cache, or else from the compiler."""

import contextlib
import hashlib
import importlib.metadata
import logging
import os
import re
import signal
import subprocess
import sys
import uuid
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import platformdirs

from dtsa_mpi.engine.native.loader import processor
from dtsa_mpi.engine.runtime import usable_cores
from dtsa_mpi.engine.signals import STOPPING
from dtsa_mpi.errors import InputError

PACKAGE, WITH_KERNELS = Path(__file__).parents[2], ("engine", "problems")
DIGEST_BYTES = hashlib.sha256().digest_size
CLASS = re.compile(r'"([\w.]+):(\w+)"')  # in a request
ERROR_LINES = 40
_known: dict[str, bytes] = {}


def cache_folder() -> Path:
    return Path(os.environ.get("DTSA_CACHE_DIR") or platformdirs.user_cache_dir("dtsa_mpi"))


@cache
def _fingerprint() -> bytes:
    versions = [importlib.metadata.version(name) for name in ("numba", "llvmlite")]
    digest = hashlib.sha256(repr((versions, processor())).encode())
    for source in sorted(path for name in WITH_KERNELS for path in (PACKAGE / name).rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.digest()


def _cache_file(request: str) -> Path:
    digest = hashlib.sha256(_fingerprint() + request.encode())
    for module, name in CLASS.findall(request):
        if module == "__main__":
            raise InputError(
                f"the compiler cannot import {name} from a script or a notebook; move it to a "
                "module"
            )
        digest.update(Path(str(importlib.import_module(module).__file__)).read_bytes())
    return cache_folder() / f"{digest.hexdigest()[:32]}.o"


def _compile(request: str) -> bytes:
    classes = ", ".join(dict.fromkeys(name for _, name in CLASS.findall(request)))
    environment = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    # The compiler optimises once, at the end, so Numba need not do so for every function.
    environment |= {"NUMBA_OPT": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-m", "dtsa_mpi.engine.native.compiler"]
    done = subprocess.run(command, input=request.encode(), capture_output=True, env=environment)
    if done.returncode:
        # Numba repeats the cause for every call on the way to it; the last lines have it once.
        cause = "\n".join(done.stderr.decode().splitlines()[-ERROR_LINES:])
        raise RuntimeError(f"compiling the kernels of {classes} failed:\n{cause}")
    return done.stdout


def _stored(request: str) -> bytes | None:
    with contextlib.suppress(OSError):
        stored = _cache_file(request).read_bytes()
        if hashlib.sha256(stored[DIGEST_BYTES:]).digest() == stored[:DIGEST_BYTES]:
            return stored[DIGEST_BYTES:]
    return None


def _keep(request: str, code: bytes) -> None:
    """Whole or not at all, since other processes may be reading or writing the same file."""
    path = _cache_file(request)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    draft.write_bytes(hashlib.sha256(code).digest() + code)
    draft.replace(path)


def machine_code(requests: Iterable[str]) -> Mapping[str, bytes]:
    """The code of at least these requests. Those that are new are compiled side by side."""
    for request in requests:
        if not _known.get(request):
            _known[request] = _stored(request) or b""
    if missing := sorted(
        (request for request in _known if not _known[request]), key=len, reverse=True
    ):
        log = logging.getLogger("dtsa_mpi")
        log.warning("Compiling kernels; this takes some seconds, once an install...")
        for request in missing:
            del _known[request]
        # Launchers and terminals signal a whole process group; the compilers inherit this mask.
        deaf = partial(signal.pthread_sigmask, signal.SIG_BLOCK, STOPPING)
        with ThreadPoolExecutor(len(usable_cores()), initializer=deaf) as pool:
            _known.update(zip(missing, pool.map(_compile, missing), strict=True))
        try:
            for request in missing:
                _keep(request, _known[request])
        except OSError as error:
            log.warning(
                "Cannot keep them in %s (%s); set DTSA_CACHE_DIR to a writable folder.",
                cache_folder(),
                error.strerror,
            )
    return _known
