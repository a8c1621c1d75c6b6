"""Machines that are short of GPU memory, or of cores."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import KMBENCH, external


def test_workers_that_cannot_share_a_card_take_it_in_turn(kmbench):
    kmbench(*kmbench.experiment(cases=[{"n": [1000, 3000]}]), *external("card", "a"), *external("card", "b"))
    assert [row["verdict"] for name in "ab" for row in kmbench.rows(name)] == ["exact"] * 4


def test_what_does_not_fit_on_the_card_is_skipped(kmbench):
    command = [*kmbench.experiment(cases=[{"n": [1000, 2000, 3000]}]), *external("card")]
    assert "mine: too large for the GPU" in kmbench(*command).stdout
    rows = kmbench.rows("mine")
    assert [row["status"] for row in rows] == ["ok", "skipped", "ok"]
    assert "out of memory" in rows[1]["reason"]
    assert "is required" in kmbench(*command, "--require", "mine", status=3).stderr


@pytest.mark.skipif(not Path(KMBENCH + "-mpi").exists(), reason="built without MPI")
def test_one_group_of_ranks_lives_at_a_time(kmbench):
    command = kmbench.experiment(cases=[{"n": [3000, 3001]}], implementations=["tuned-mpi"], exempt=["tuned-mpi"])
    kmbench(*command, "--ranks", "1,2", "--launcher", "flock --nonblock --close lock mpirun -n {ranks}")
    assert [row["verdict"] for row in kmbench.rows("tuned-mpi")] == ["exact"] * 4


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="the kernel keeps no account of waiting")
def test_a_worker_kept_off_its_core_is_flagged(kmbench):
    def pin():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    loops = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"], preexec_fn=pin, start_new_session=True)
        for _ in range(2)
    ]
    try:
        kmbench(*kmbench.experiment(cases=[{"n": 100000}]), "--impl", "serial-onepass", preexec_fn=pin)
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
    assert any("kept off its cores" in cause for cause in kmbench.rows("serial-onepass")[0]["disturbed"])
