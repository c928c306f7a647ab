import signal
import subprocess
import sys

import pytest

SCRIPT = """
import os, sys, threading
from rxnpkg.serving.launch import until_interrupted
threading.Timer(0.5, os.kill, [os.getpid(), int(sys.argv[1])]).start()
until_interrupted()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_wait(number):
    assert subprocess.run([sys.executable, "-c", SCRIPT, str(int(number))], timeout=60).returncode == 0
