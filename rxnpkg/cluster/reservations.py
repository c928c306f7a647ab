"""Gives back the CPUs and GPUs that Ray Train reserved for a trial that Tune has since killed."""

from collections.abc import Iterator
from contextlib import contextmanager

import ray
from ray.util.placement_group import PlacementGroup, placement_group_table, remove_placement_group


@contextmanager
def released() -> Iterator[None]:
    """Removes the placement groups that this job made inside the block, and left.

    Ray Train's own cleaner hears of a group only once its workers have started. One that it misses lasts as long as
    the job, and the next training would wait for its CPUs for ever.
    """
    before = _ours()
    try:
        yield
    finally:
        for group in _ours() - before:
            remove_placement_group(PlacementGroup(ray.PlacementGroupID(bytes.fromhex(group))))


def _ours() -> set[str]:
    job = ray.get_runtime_context().get_job_id()  # the end of each of its groups' ids
    return {id for id, group in placement_group_table().items() if id.endswith(job) and group["state"] != "REMOVED"}
