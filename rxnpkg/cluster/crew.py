"""Workers that stay from one job to the next: a model may take ten fits, and Ray Train takes up to 20 s to start."""

import asyncio
import pickle
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

from rxnpkg.cluster import runtime
from rxnpkg.cluster.resources import Workers
from rxnpkg.cluster.workers import Library, result, running
from rxnpkg.errors import RxnError

if TYPE_CHECKING:
    from ray import ObjectRef

T = TypeVar("T")
Record = dict[str, float]
Report = Callable[[Record], None]
Order = tuple[int, "ObjectRef[Any] | None"]  # a number and its job, which is `None` when there will be no more

_LEAVING_S = 20  # Ray Train would wait without end to replace a worker that was lost after the last job


class Crew(ExitStack):
    """The workers start with the first job, and stay until the `with` block ends."""

    def __init__(self, workers: Workers, library: Library) -> None:
        super().__init__()
        self.workers, self._library, self._numbers = workers, library, count(1)

    def do(self, job: Callable[[int, Report], T], on_report: Report = lambda _: None) -> T:
        """Calls `job` on each worker, with its rank and a way to report. Gives what the first one returns."""
        desk, run = self._started
        import ray

        desk.post.remote((next(self._numbers), ray.put(job)))
        while True:
            listening = desk.listen.remote()
            if run in ray.wait([listening, run])[0]:
                result(run)  # raises, since workers that are well wait for the next job
            if isinstance(news := result(listening), bytes):
                break
            on_report(news)
        if isinstance(outcome := pickle.loads(news), RxnError):
            raise outcome
        return outcome

    @cached_property
    def _started(self) -> tuple[Any, "ObjectRef[None]"]:
        runtime.connect()
        import ray

        def dismiss(failure: type[BaseException] | None, *_: object) -> None:
            """So that Ray Train records the run as finished, and not as aborted."""
            if failure is None:
                desk.post.remote((next(self._numbers), None))
                ray.wait([run], timeout=_LEAVING_S)

        # On any other node, it could be lost while the run goes on.
        desk: Any = ray.remote(num_cpus=0, label_selector=runtime.this_node())(_Desk).remote()
        self.callback(ray.kill, desk)
        run = self.enter_context(running(partial(_serve, desk), self.workers, self._library))
        self.push(dismiss)
        return desk, run


class _Desk:
    """The actor where the driver leaves jobs and hears of them.

    A job lies here until it is finished, so workers that replace lost ones take it up by themselves.
    """

    def __init__(self) -> None:
        self._order: Order = (0, None)
        self._is_open = False
        self._posted = asyncio.Condition()
        self._news: asyncio.Queue[Record | bytes] = asyncio.Queue()

    async def post(self, order: Order) -> None:
        async with self._posted:
            self._order, self._is_open = order, True
            self._posted.notify_all()

    async def order_after(self, number: int) -> Order:
        async with self._posted:
            await self._posted.wait_for(lambda: self._is_open and self._order[0] > number)
            return self._order

    async def tell(self, news: Record | bytes) -> None:
        """A report, or the outcome. That is pickled, or this process would import torch to pass it on."""
        if isinstance(news, bytes):
            self._is_open = False
        self._news.put_nowait(news)

    async def listen(self) -> Record | bytes:
        return await self._news.get()


def _serve(desk: Any, rank: int) -> None:
    import ray

    def tell(news: Record | bytes) -> None:
        ray.get(desk.tell.remote(news))

    number, job = ray.get(desk.order_after.remote(0))
    while job is not None:
        try:
            outcome = ray.get(job)(rank, tell)
        except RxnError as error:  # passed on, since a restart would only meet it again
            outcome = error
        if rank == 0:
            tell(pickle.dumps(outcome))
        number, job = ray.get(desk.order_after.remote(number))
