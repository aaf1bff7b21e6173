"""How the numeric libraries behave in a command, and in every process that it starts."""

import os
import sys

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def configure_libraries() -> None:
    """Call before numpy or torch is imported, since they read their limits only then.

    Each gets one thread, unless OMP_NUM_THREADS or its own variable says otherwise. The models' matrices are too
    small to gain from more, and on a busy machine threads spin while they wait for one that has no core.
    """
    threads = os.environ.get("OMP_NUM_THREADS") or "1"
    for name in THREAD_LIMITS:
        os.environ[name] = os.environ.get(name) or threads
    # Arrow's own allocator would keep spare memory beside that of numpy's.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # torch's optimisers load its GPU compiler if that is installed. Nothing here needs it, and it reports as leaks
    # all that `collect_rarely` leaves uncollected at exit.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
