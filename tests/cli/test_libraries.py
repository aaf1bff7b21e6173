"""What torch, numpy and scikit-learn do inside a command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from streams.cli.libraries import THREAD_LIMITS

pytestmark = pytest.mark.slow

# Stands where a command would, and takes one step of training.
TRAINING = """
import json, streams.cli.main

def train():
    import sklearn.cluster, threadpoolctl, torch
    weights = torch.zeros(3, requires_grad=True)
    weights.sum().backward()
    torch.optim.AdamW([weights]).step()
    pools = threadpoolctl.threadpool_info()
    print(json.dumps([torch.get_num_threads(), *(pool["num_threads"] for pool in pools)]))

streams.cli.main.app = train
streams.cli.main.main()
"""


def train(**variables):
    environment = {name: value for name, value in os.environ.items() if name not in THREAD_LIMITS} | variables
    command = [sys.executable, "-c", TRAINING]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_every_thread_pool_has_one_thread_so_that_none_spins_on_a_busy_machine():
    assert set(json.loads(train().stdout)) == {1}


@pytest.mark.skipif(os.cpu_count() == 1, reason="the libraries take no more threads than cores")
def test_a_user_may_ask_for_more_threads():
    assert set(json.loads(train(OMP_NUM_THREADS="2").stdout)) == {2}


def test_training_ends_in_silence():
    assert train().stderr == ""


def test_the_gpu_compiler_that_reports_leaks_at_exit_is_never_loaded():
    """A CPU build of torch comes without it, so a stand-in lies in the current folder."""
    Path("triton.py").write_text("open('loaded', 'w').close()\nraise ImportError")
    train()
    assert not Path("loaded").exists()
