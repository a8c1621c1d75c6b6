"""The package as a guest in a process: signals, the GIL, threads, forks, memory and the exit."""

import os

import joblib
import kmbench
import pytest
from support import DEVICES, blobs, needs_gpu, run_python

# Each of these calls would take minutes, if not years. scripts/python_speed.py measures how soon they stop.
ENDLESS = {
    "restarts": "kmbench.kmeans(x[:5000, :8], 50, restarts=10**9, device=device)",
    "a batch": "kmbench.kmeans(x[:5000].reshape(2, -1, 64), 50, restarts=10**9, device=device)",
    "one round": "kmbench.kmeans(huge, len(centres), init=centres, max_iter=1, device='cpu', n_threads=1)",
    "predict": "model.predict(huge)",
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("call", ENDLESS)
def test_ctrl_c_stops_a_call_and_the_next_one_works(call, device):
    assert "stopped" in run_python(f"""
        import os, signal, threading, time, kmbench, numpy as np
        signal.signal(signal.SIGINT, signal.default_int_handler)
        device, huge = "{device}", np.random.default_rng(0).random((3_000_000, 5))
        x, centres = huge.reshape(-1, 64), huge[:400_000]
        model = kmbench.KMeans(device="cpu", n_threads=1)
        model.cluster_centers_ = centres
        before = kmbench.kmeans(x[:9000], 9, device=device).inertia
        # The timer's thread needs the GIL, too.
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        began = time.thread_time()
        try:
            {ENDLESS[call]}
        except KeyboardInterrupt:
            print("stopped" if time.thread_time() - began < 10 else "late")
        assert kmbench.kmeans(x[:9000], 9, device=device).inertia == before
    """)


def test_cancelled_and_failed_calls_leak_nothing():
    run_python(
        """
        import gc, os, signal, sys, kmbench, numpy as np, pytest
        x = np.random.default_rng(0).random((200_000, 40), np.float32)
        bad = x.copy()
        bad[-1] = 0

        def give_up(*_):
            raise TimeoutError

        def held():
            for _ in range(10):
                with pytest.raises(TimeoutError):
                    signal.setitimer(signal.ITIMER_REAL, 0.06)
                    kmbench.kmeans(x, 1000, restarts=10**9, device="cpu", n_threads=2)
                with pytest.raises(ValueError, match="zeros"):
                    kmbench.kmeans(bad, 9, metric="cosine", device="cpu", n_threads=2)
                kmbench.kmeans(x, 2, max_iter=0, device="cpu", n_threads=2)
            gc.collect()  # pytest keeps the tracebacks in cycles
            pages = int(open("/proc/self/statm").read().split()[1])
            return pages * os.sysconf("SC_PAGE_SIZE"), len(os.listdir("/proc/self/task")), sys.getrefcount(x)

        signal.signal(signal.SIGALRM, give_up)
        first, second = held(), held()
        assert second[0] - first[0] < 4 << 20 and second[1:] == first[1:], (first, second)
    """,
        env=os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"},
    )


def test_an_error_in_printing_progress_comes_out_of_the_call(monkeypatch):
    class Closed:
        def write(self, text):
            raise BrokenPipeError

    monkeypatch.setattr("sys.stdout", Closed())
    for x in (blobs(), blobs().reshape(4, -1, 5)):
        with pytest.raises(BrokenPipeError):
            kmbench.kmeans(x, 3, verbose=True)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_in_joblibs_workers(backend):
    x = blobs(40_000, 8)  # large enough for joblib to pass it as a read-only map
    fits = [joblib.delayed(kmbench.KMeans(k, random_state=0).fit)(x) for k in range(2, 8)]
    for model in joblib.Parallel(3, backend=backend)(fits):
        alone = kmbench.KMeans(model.n_clusters, random_state=0).fit(x)
        assert (model.inertia_, model.labels_.tolist()) == (alone.inertia_, alone.labels_.tolist())


FORK = """
    import multiprocessing, warnings, kmbench, numpy as np, sklearn.cluster
    warnings.simplefilter("ignore", DeprecationWarning)
    x = np.random.default_rng(0).random((100_000, 16))
    sklearn.cluster.KMeans(4, max_iter=2).fit(x)

    def inertia(device):
        try:
            return kmbench.kmeans(x, 200, max_iter=20, n_threads=3, device=device).inertia
        except ValueError as error:
            return str(error)

    expected = inertia("%s")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(inertia, ["auto", "cpu"] * 2) == [expected] * 4
        print(pool.apply(inertia, ["cuda"]))
"""


def test_after_a_fork_of_a_process_whose_threads_have_run():
    run_python(FORK % "cpu")


@needs_gpu
def test_after_a_fork_of_a_process_that_used_the_gpu():
    assert "spawn the process" in run_python(FORK % "cuda")


@pytest.mark.parametrize("imports", ["kmbench, sklearn.cluster", "sklearn.cluster, kmbench"])
def test_threadpoolctls_limit_holds(imports):
    helpers = run_python(
        f"""
        import {imports}, os, numpy as np, threadpoolctl
        x = np.random.default_rng(0).random((200_000, 16))
        before = len(os.listdir("/proc/self/task"))
        for limit, n_threads in (1, None), (2, None), (None, None), (1, 4):
            with threadpoolctl.threadpool_limits(limit, "openmp"):
                kmbench.KMeans(8, max_iter=2, device="cpu", n_threads=n_threads).fit(x).predict(x)
            print(len(os.listdir("/proc/self/task")) - before)
        """,
        env=os.environ | {"OMP_NUM_THREADS": "3"},
    )
    assert helpers.split() == ["0", "1", "2", "3"]


def test_daemon_threads_do_not_spoil_the_exit():
    for _ in range(5):
        run_python("""
            import threading, time, kmbench, numpy as np
            x = np.random.default_rng(0).random((3000, 40))

            def work():
                while True:
                    kmbench.kmeans(x, 9, max_iter=1)

            for _ in range(3):
                threading.Thread(target=work, daemon=True).start()
            time.sleep(0.1)
        """)
