"""The `Mapper` that runs each item as a task on a Dask cluster."""

import io
import pickle
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from farout.errors import MissingExtraError, OptionError
from farout.progress import tracked
from farout.threads import in_order

try:
    import cloudpickle
    from dask.delayed import Delayed
    from distributed import Client, default_client
except ImportError as error:
    raise MissingExtraError("Running on a cluster", "cluster") from error

T = TypeVar("T")
R = TypeVar("R")

CONNECT_SECONDS = 10


class OnCluster:
    def __init__(self, client: Any) -> None:
        if isinstance(client, str):
            try:
                client = Client(client, timeout=CONNECT_SECONDS, set_as_default=False)
                weakref.finalize(self, client.close)
            except (TypeError, RuntimeError) as error:
                raise OptionError(
                    f"Cannot connect to {client}: {error}. For tls://, name the certificates in "
                    "Dask's configuration, under distributed.comm.tls."
                ) from None
            except (OSError, ValueError) as error:
                raise OptionError(f"No Dask scheduler answers at {client}: {error}") from None
        elif not isinstance(client, Client):
            raise OptionError(f"A cluster is a Dask client or an address, not {client!r}.")
        self.client = client
        self._computed: dict[Any, Any] = {}

    @classmethod
    def current(cls) -> "OnCluster | None":
        """On the client that Dask itself would use, if there is one."""
        try:
            return cls(default_client())
        except ValueError:
            return None

    def __call__(
        self, work: Callable[[T], R], items: Sequence[T], label: str | None = None
    ) -> Iterator[R]:
        threads = sum(self.client.nthreads().values())
        if not threads:
            raise OptionError("The cluster has no workers. Start some with: dask worker ADDRESS")
        results = in_order(lambda item: self._submit(work, item), items, 2 * threads)
        return tracked(results, label, len(items))

    def _submit(self, work: Callable[[T], R], item: T) -> Any:
        """Partitions of a Dask DataFrame in the item become the task's dependencies, so that the
        scheduler runs the task where they are."""
        needed: list[Any] = []

        def dependency(value: object) -> int | None:
            if not isinstance(value, Delayed):
                return None
            if value.key not in self._computed:
                self._computed[value.key] = self.client.compute(value)
            needed.append(self._computed[value.key])
            return len(needed) - 1

        task = io.BytesIO()
        pickler = cloudpickle.Pickler(task)
        pickler.persistent_id = dependency
        pickler.dump((work, item))
        return self.client.submit(_run, task.getvalue(), *needed, pure=False)


def _run(task: bytes, *dependencies: object) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> object:
            return dependencies[number]

    work, item = Unpickler(io.BytesIO(task)).load()
    return work(item)
