"""How many workers to use, and whether the cluster can ever give them."""

import shutil
from dataclasses import dataclass

from rxnpkg.cluster import runtime
from rxnpkg.errors import RxnError


@dataclass(frozen=True)
class Workers:
    count: int = 1
    cpus: int = 1  # each
    gpus: float = 0  # each

    @property
    def resources(self) -> dict[str, float]:
        return {"CPU": self.cpus} | ({"GPU": self.gpus} if self.gpus else {})


def capacity(resource: str) -> float:
    """How much of a resource the cluster has, or can scale up to."""
    runtime.connect()
    import ray
    from ray._private.state import state

    most = state.get_max_resources_from_cluster_config() or {}
    return max(ray.cluster_resources().get(resource, 0), most.get(resource, 0))


def plan(count: int | None, gpus: float | None = None) -> Workers | None:
    """Workers on GPUs if there are any. `None` is this process, where one CPU worker needs no cluster."""
    if count in (None, 1) and not gpus and not runtime.is_shared() and not shutil.which("nvidia-smi"):
        return None
    most_gpus, cpus = capacity("GPU"), capacity("CPU")
    share = (1 if most_gpus else 0) if gpus is None else gpus
    count = count or (max(1, int(_present("GPU"))) if share else 1)
    if count * share > most_gpus:
        raise RxnError(f"{count} workers need {count * share:g} GPUs, and the cluster has at most {most_gpus:g}")
    if count > cpus:
        raise RxnError(f"{count} workers need {count} CPUs, and the cluster has at most {cpus:g}")
    return Workers(count, 1 if share else _cpus_each(count), share)


def _present(resource: str) -> float:
    import ray

    return ray.cluster_resources().get(resource, 0)


def _cpus_each(count: int) -> int:
    """The most that lets all workers fit in what is free, up to the 8 that small networks can use.

    Asking for a whole node would wait for ever beside a running service.
    """
    from ray._private.state import available_resources_per_node

    nodes = [free.get("CPU", 0) for free in available_resources_per_node().values()]
    return max((each for each in range(1, 9) if sum(cpus // each for cpus in nodes) >= count), default=1)
