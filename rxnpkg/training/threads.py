"""How many CPU threads a network's steps can keep busy."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow.compute as pc
import torch

from rxnpkg.training.job import Job

# Weights times rows or tokens, in one step. With less for each, waking a thread for every operation costs more than it
# saves: the default R-GCN takes 1.7 times as long on two threads as on one.
_WORK_A_THREAD = 500_000_000


@contextmanager
def suited_to(job: Job) -> Iterator[None]:
    work = job.batch_size * sum(weight.numel() for weight in job.network.parameters())
    if "tokens" in job.train.column_names:
        work *= pc.mean(pc.list_value_length(job.train["tokens"])).as_py()
    usual = torch.get_num_threads()
    torch.set_num_threads(max(1, min(int(work // _WORK_A_THREAD), usual)))
    try:
        yield
    finally:
        torch.set_num_threads(usual)
