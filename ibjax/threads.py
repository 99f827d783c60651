"""A pool of threads that survives Ctrl-C."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor


class Pool:
    def __init__(self, name: str, size: int | None = None) -> None:
        self.name, self.size = name, size
        self.executor = ThreadPoolExecutor(size, name)

    def submit[Result](self, function: Callable[..., Result], *args: object) -> Future[Result]:
        try:
            return self.executor.submit(function, *args)
        except KeyboardInterrupt:
            # Interrupted as it starts a thread, an executor loses track of it, and Python would
            # wait for that thread at exit for ever.
            self.executor.shutdown(wait=False)
            self.executor = ThreadPoolExecutor(self.size, self.name)
            raise
