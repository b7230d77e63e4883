"""Where work runs: on this machine's threads, or on the workers of a Dask cluster."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from nudgenet.errors import NudgeError, require_extra

Result = TypeVar("Result")


class Workers:
    """Threads. A task is a call of `function(shared, *own)`, where many tasks have one `shared`."""

    task_size = 1  # How much longer than on a thread a task must be, to be worth sending.

    def __init__(self, executor: Executor, count: int) -> None:
        self.executor, self.count = executor, count

    def require_any(self, seconds: float | None) -> None:
        """Wait at most so long for a worker to be up."""

    def share(self, value: Any) -> Any:
        """Something that stands for the value in `submit`."""
        return value

    def submit(self, function: Callable[..., Result], shared: Any, *own: Any) -> Future[Result]:
        return self.executor.submit(function, shared, *own)

    def map(self, function: Callable[..., Result], value: Any, items: Iterable) -> Iterator[Result]:
        """In order, and one at a time: reading a table already keeps the cores busy."""
        return (function(value, item) for item in items)

    def map_together(
        self, function: Callable[..., Result], value: Any, items: Iterable
    ) -> Iterator[Result]:
        """In order, on all the workers, and never more than a few items ahead."""
        shared, pending = self.share(value), deque[Future[Result]]()
        try:
            for item in items:
                pending.append(self.submit(function, shared, item))
                if len(pending) > self.count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def _call(shared: Any, pickled: bytes) -> Any:
    function, own = pickle.loads(pickled)
    return function(shared, *own)


class _Cluster(Workers):
    """A task's own arguments are unpickled for each attempt, so a retry finds them unchanged."""

    task_size = 30

    def __init__(self, client: Any, time_limit: float | None) -> None:
        self._client = client
        self.require_any(time_limit)
        super().__init__(client.get_executor(pure=False), sum(client.nthreads().values()))

    def require_any(self, seconds: float | None) -> None:
        try:
            self._client.wait_for_workers(1, None if seconds is None else max(seconds, 1e-3))
        except TimeoutError as error:
            raise NudgeError(
                "The Dask cluster had no worker up by the time limit.",
                "Start one, or leave client out to train on this machine.",
            ) from error

    def _pickled(self, submit: Callable[..., Any], *arguments: Any) -> Any:
        import dask

        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return submit(*arguments)

    def share(self, value: Any) -> Any:
        """As a task, which the scheduler can repeat. Scattered data would die with its workers."""
        return self._pickled(
            lambda: self._client.submit(pickle.loads, pickle.dumps(value), pure=False)
        )

    def submit(self, function: Callable[..., Result], shared: Any, *own: Any) -> Future[Result]:
        return self._pickled(self.executor.submit, _call, shared, pickle.dumps((function, own)))

    def map(self, function: Callable[..., Result], value: Any, items: Iterable) -> Iterator[Result]:
        return self.map_together(function, value, items)


def _connect(address: str) -> Any:
    distributed = require_extra("distributed", "dask")
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise NudgeError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. Check that it is running, "
            "and give the address that it printed, such as tcp://127.0.0.1:8786."
        ) from error


@contextmanager
def workers_for(
    client: Any = None, threads: int | None = None, time_limit: float | None = None
) -> Iterator[Workers]:
    """`client` is a Dask client or a scheduler's address. With neither, work runs on threads."""
    with ExitStack() as stack:
        if isinstance(client, str):
            client = _connect(client)
            stack.callback(client.close)
        if client is not None:
            yield _Cluster(client, time_limit)
        else:
            import joblib

            count = threads or joblib.cpu_count()
            yield Workers(stack.enter_context(ThreadPoolExecutor(count)), count)
