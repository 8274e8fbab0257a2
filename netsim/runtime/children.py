"""How a process that netsim has started behaves towards its parent."""

import gc
import os
import signal
import sys
import threading
import time
import warnings
from typing import Any

from netsim.runtime import progress

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def can_fork() -> bool:
    """Only Linux forks safely. torch and scikit-learn may have started OpenMP or a GPU, which a copy can't use."""
    return sys.platform == "linux" and not {"torch", "sklearn"} & sys.modules.keys()


def fork_context() -> Any:
    """For processes that are copies of this one, and so start at once, with all that it has loaded."""
    import multiprocessing

    # Python warns of a fork beside any thread. These are BLAS's and Arrow's idle ones, which look after their locks.
    warnings.filterwarnings("ignore", ".*multi-threaded, use of fork", DeprecationWarning)
    return multiprocessing.get_context("fork")


def collect_seldom() -> None:
    """Importing the libraries makes a million objects, which the collector would go through again and again."""
    gc.set_threshold(100_000)


def idle_quietly() -> None:
    """Call it before NumPy is loaded. Or else BLAS's threads spin for 0.1 s after each use, on others' cores."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # the log2 of a number of cycles


def start_worker(parent: int, unsaid: Any) -> None:
    """One of loky's. It is in this small module so that it runs before the libraries are imported."""
    collect_seldom()
    os.environ.update(ONE_THREAD)  # a fork has its parent's, and may load more libraries
    from joblib.externals.loky import process_executor

    # loky takes 300 MB of growth for a leak, and replaces the worker with a warning. Libraries and compiling add that.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    serve(parent)
    progress.share_telling(unsaid)


def serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and don't outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    gc.freeze()  # a collection in a fork would copy all of its parent's memory
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
