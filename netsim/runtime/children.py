"""How a process that netsim has started behaves towards its parent."""

import gc
import os
import signal
import sys
import threading
import time
from typing import Any

from netsim.runtime import progress


def collect_seldom() -> None:
    """Importing the libraries makes a million objects, which the collector would go through again and again."""
    gc.set_threshold(100_000)


def start_worker(parent: int, unsaid: Any) -> None:
    """One of loky's. It is in this small module so that it runs before the libraries are imported."""
    collect_seldom()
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

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
