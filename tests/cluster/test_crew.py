import os
import signal
import time

import psutil
import pytest

from rxnpkg import RxnError
from rxnpkg.cluster.crew import Crew
from rxnpkg.cluster.resources import Workers
from tests.processes import wait_until

pytestmark = pytest.mark.usefixtures("cluster")


def pid(rank, report):
    return os.getpid()


def free_cpus():
    import ray

    return ray.available_resources().get("CPU")


@pytest.mark.parametrize("count", [1, 2])
def test_workers_stay_between_jobs_and_an_interruption_stops_them(count):
    def endless(rank, report):
        report({"epoch": 1})
        while True:
            time.sleep(0.1)

    pids = []

    def run():
        with Crew(Workers(count), "xgboost") as crew:
            pids.extend(crew.do(pid) for _ in range(3))
            crew.do(endless, lambda _: signal.raise_signal(signal.SIGINT))

    with pytest.raises(KeyboardInterrupt):
        run()
    assert pids == [pids[0]] * 3 != [os.getpid()] * 3
    wait_until(lambda: free_cpus() == 4 and not psutil.pid_exists(pids[0]), "the workers to leave", seconds=30)


@pytest.mark.parametrize(
    ("error", "message"),
    [(RxnError("It diverged"), "^It diverged$"), (KeyError("x"), "^Training failed: KeyError: 'x'$")],
)
def test_a_failure_names_its_cause(error, message):
    def fail(rank, report):
        raise error

    with pytest.raises(RxnError, match=message), Crew(Workers(), "torch") as crew:
        crew.do(fail)


def test_work_that_has_ended_is_not_cancelled(monkeypatch):
    cancelled = []
    monkeypatch.setattr("ray.cancel", lambda run, **_: cancelled.append(run))
    with Crew(Workers(), "torch") as crew:
        crew.do(pid)
    with pytest.raises(RxnError, match="KeyError"), Crew(Workers(), "torch") as crew:
        crew.do(lambda rank, report: {}["x"])
    assert not cancelled


def test_a_worker_that_is_lost_between_jobs_is_replaced():
    with Crew(Workers(), "torch") as crew:
        os.kill(lost := crew.do(pid), signal.SIGKILL)
        assert crew.do(pid) != lost
