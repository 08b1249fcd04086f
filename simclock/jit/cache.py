"""Where compiled kernels are kept.

Numba's cache misses an edit to a callee in another file, and processes that save different signatures of one
function at once can corrupt it. So each signature gets a folder of its own, named after every source file that
could have gone into it.
"""

import atexit
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from simclock import IMPORTED_NS

_PACKAGES = Path(__file__).parents[2]
_IMPORT = re.compile(
    r"^from ((?:simclock|cellplan|bs_agent|controller|bsemu\.rl)[\w.]*) import ([\w, ]*)", re.MULTILINE
)


def folder_for(name: str, signature: str, sources: Iterable[Path]) -> Path | None:
    """The folder for one signature of a kernel, given the files that define it and its arguments.

    There is none if one of the files has changed since the import, because its hash is then not that of the code.
    """
    files: set[Path] = set()
    pending = list(sources)
    while pending:
        if (file := pending.pop()) not in files:
            files.add(file)
            pending += _read(file)[1]
    if any(file.stat().st_ctime_ns > IMPORTED_NS for file in files):
        return None
    key = hashlib.sha256(signature.encode() + b"".join(sorted(_read(file)[0] for file in files)))
    folder = cache_folder() / f"{name}-{key.hexdigest()[:20]}"
    folder.mkdir(exist_ok=True)
    return folder


@cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    """A file's hash, and the project's files that it imports."""
    source = file.read_text(encoding="utf-8")
    modules = [
        module.replace(".", "/") + tail
        for module, names in _IMPORT.findall(source)
        for tail in ["", *(f"/{name.strip()}" for name in names.split(","))]
    ]
    files = [_PACKAGES / f"{module}{ending}" for module in modules for ending in (".py", "/__init__.py")]
    imported = [path for path in files if path.is_file()]
    return hashlib.sha256(source.encode()).digest(), imported


@cache
def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()
    root = Path(os.environ.get("BSEMU_CACHE_DIR") or Path(caches, "bsemu"))
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        # Cached code is executed, so the stand-in must be private: a well-known name under /tmp is not.
        root = Path(tempfile.mkdtemp(prefix="bsemu-kernels-"))
        atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root
