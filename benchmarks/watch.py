"""Time and peak memory of a command with all its processes. Linux only."""

import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # proportional set size, which counts a shared page once

    def __str__(self) -> str:
        return f"{self.seconds:.0f} s ({self.cpu_seconds:.0f} s of CPU), {self.peak_bytes / 1e9:.2f} GB"


def watch(command: psutil.Popen, enough: Callable[[], bool] = lambda: False) -> Usage:
    """Until the command ends. Once `enough` says so, it is interrupted."""
    start, peak, cpu = time.perf_counter(), 0, {}
    while command.poll() is None and not enough():
        total = 0
        with suppress(psutil.Error):
            for process in [command, *command.children(recursive=True)]:
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss
                    cpu[process.pid] = sum(process.cpu_times()[:2])
        peak = max(peak, total)
        with suppress(psutil.TimeoutExpired):
            command.wait(min(2, 0.1 + (time.perf_counter() - start) / 10))
    usage = Usage(time.perf_counter() - start, sum(cpu.values()), peak)
    if command.poll() is None:
        command.send_signal(signal.SIGTERM)
        command.wait()
    return usage
