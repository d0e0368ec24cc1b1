"""Where the per-batch and per-slice steps run. A step is a function of one task, and leaves its result in the store."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Protocol

from tracegrade.errors import TracegradeError, UsageError, import_extra


class Engine(Protocol):
    @property
    def workers(self) -> int: ...

    @property
    def workers_per_process(self) -> int: ...

    def each[Task](self, step: Callable[[Task], None], tasks: Sequence[Task]) -> Iterator[Task]:
        """Run the step on every task, and yield each task as it is done."""


class LocalEngine:
    """Threads. The steps spend their time in DuckDB and Polars, outside the interpreter's lock."""

    def __init__(self, workers: int) -> None:
        self.workers = self.workers_per_process = workers

    def each[Task](self, step: Callable[[Task], None], tasks: Sequence[Task]) -> Iterator[Task]:
        pool = ThreadPoolExecutor(self.workers)
        try:
            pending = {pool.submit(step, task): task for task in tasks}
            for future in as_completed(pending):
                future.result()
                yield pending[future]
        finally:
            pool.shutdown(cancel_futures=True)


class RayEngine:
    """Tasks on the cluster that `RAY_ADDRESS` names, or the one started here. Ray runs a dead worker's task again."""

    workers_per_process = 1

    def __init__(self) -> None:
        self._ray = import_extra("ray", "ray")
        try:
            # Never start a cluster: on one machine threads are faster, and a new head calls cloud metadata services.
            if not self._ray.is_initialized():
                self._ray.init(
                    address=os.environ.get("RAY_ADDRESS", "auto"), logging_level="error", log_to_driver=False
                )
        except ConnectionError as error:
            raise UsageError(
                "no Ray cluster was found. Set RAY_ADDRESS, run this on one of its nodes, or drop --engine ray."
            ) from error

    @property
    def workers(self) -> int:
        return max(1, int(self._ray.cluster_resources().get("CPU", 1)))

    def each[Task](self, step: Callable[[Task], None], tasks: Sequence[Task]) -> Iterator[Task]:
        remote = self._ray.remote(num_cpus=1, max_retries=3, scheduling_strategy="SPREAD")(step)
        pending = {remote.remote(task): task for task in tasks}
        try:
            while pending:
                (done,), _ = self._ray.wait(list(pending))
                self._ray.get(done)
                yield pending.pop(done)
        except self._ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            raise (
                cause if isinstance(cause, TracegradeError) else TracegradeError(f"a Ray task failed: {cause}")
            ) from error
        finally:
            for unfinished in pending:
                self._ray.cancel(unfinished, force=True)
