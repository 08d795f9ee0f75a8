"""Shares a sweep's tasks among this machine's cores, or a Dask cluster's workers."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from brb.errors import InputError
from brb.progress import Progress, silent

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_S = 10
_WAIT_FOR_WORKERS_S = 60


class Workers(Protocol):
    def map(
        self,
        task: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
        step: str,
        progress: Progress = silent,
    ) -> list[Result]:
        """`task(shared, item)` for each item, in the items' order. A task must not change `shared`."""


def _gathered(futures: list[Any], finishing: Iterator[Any], step: str, progress: Progress) -> list[Any]:
    progress(step, 0)
    for done, future in enumerate(finishing, start=1):
        future.result()
        progress(step, done / len(futures))
    return [future.result() for future in futures]


class LocalCores:
    """Threads are enough, since the searches are compiled and release the GIL."""

    def map(
        self,
        task: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
        step: str,
        progress: Progress = silent,
    ) -> list[Result]:
        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            futures = [pool.submit(task, shared, item) for item in items]
            return _gathered(futures, as_completed(futures), step, progress)
        finally:
            pool.shutdown(cancel_futures=True)


class _Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def map(
        self,
        task: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
        step: str,
        progress: Progress = silent,
    ) -> list[Result]:
        from dask.delayed import delayed
        from distributed import as_completed as as_finished

        # As part of the graph, unlike scattered data, it outlives any worker.
        held = delayed(_Parcel(shared), traverse=False)
        futures = self._client.compute([delayed(_run)(task, held, _Parcel(item)) for item in items])
        return _gathered(futures, as_finished(futures, loop=self._client.loop), step, progress)


class _Parcel:
    """Keeps Dask from searching tuples and dataclasses for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _run(task: Callable[[Any, Any], Result], shared: _Parcel, item: _Parcel) -> Result:
    return task(shared.content, item.content)


@contextmanager
def open_workers(cluster: str | None = None) -> Iterator[Workers]:
    """The local cores, or the Dask scheduler at an address."""
    if cluster is None:
        yield LocalCores()
        return
    try:
        from distributed import Client
    except ImportError:
        remedy = "Install the extra `cluster`, as in: pip install '.[cluster]'"
        raise InputError("Dask is not installed", remedy, place="--cluster") from None
    try:
        client = Client(cluster, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        remedy = "Start one with `dask scheduler`, and give the address that it prints."
        raise InputError(f"no Dask scheduler answers at {cluster!r}", remedy, place="--cluster") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_S)
        except TimeoutError:
            remedy = f"Start one with `dask worker {cluster}`."
            raise InputError("the cluster has no workers", remedy, place="--cluster") from None
        yield _Cluster(client)
