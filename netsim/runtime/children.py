"""How a process that netsim has started behaves towards its parent."""

import os
import signal
import threading
import time


def serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and don't outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
