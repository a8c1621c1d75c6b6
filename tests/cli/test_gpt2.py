"""Where GPT-2's token table comes from. Downloads go to a server that the test starts."""

import contextlib
import http.server
import threading

import numpy as np
import pytest
from conftest import data_file, external

FIRST, SIZE = 287_223_763, 50_257 * 768 * 4  # the tensor's place in the model's file
CASES = [{"dataset": "gpt2", "n": 200, "d": 16}, {"n": 200}]


class Model(http.server.BaseHTTPRequestHandler):
    """A file of zeros, but for the server's `tensor`."""

    def do_GET(self):
        self.server.asked.append(self.headers["Range"])
        self.send_response(206 if self.server.ranges else 200)
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # the client stops once it has the tensor
            for part in [self.server.tensor] if self.server.ranges else [bytes(FIRST), self.server.tensor, bytes(99)]:
                self.wfile.write(part)


@pytest.fixture
def server(kmbench):
    server = http.server.HTTPServer(("127.0.0.1", 0), Model)
    server.asked, server.ranges, server.tensor = [], True, b"too short"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    for name in ["KMBENCH_OFFLINE", "KMBENCH_DATA_DIR"]:
        kmbench.env.pop(name, None)
    url = f"http://127.0.0.1:{server.server_port}/model"
    kmbench.env |= {"KMBENCH_GPT2_URL": url, "KMBENCH_COVTYPE_URL": url, "no_proxy": "127.0.0.1"}
    yield server
    server.shutdown()


def test_offline_its_case_is_skipped_with_the_remedy(kmbench, server):
    kmbench.env["KMBENCH_OFFLINE"] = "1"
    assert "kmbench fetch gpt2" in kmbench(*kmbench.experiment(cases=CASES)).stdout
    assert [row["status"] for row in kmbench.rows("tuned-cpu")] == ["skipped", "ok"]
    assert not server.asked


def test_a_failed_download_is_tried_once_and_skips_its_case(kmbench, server):
    kmbench(*kmbench.experiment(cases=CASES))
    assert "it ends before byte" in kmbench.rows("tuned-cpu")[0]["reason"]
    assert server.asked == [f"bytes={FIRST}-{FIRST + SIZE - 1}"]


def test_it_is_not_downloaded_unasked(kmbench, server):
    kmbench(*kmbench.experiment(cases=[CASES[0] | {"profile": "full"}, CASES[1]]))
    # Every experiment is planned, and then the run stops at its folder.
    assert "cannot write results" in kmbench("run", "--out", "/dev/null/x", status=2).stderr
    assert server.asked == [None]  # Covertype's request


def test_a_download_with_the_wrong_checksum_is_not_kept(kmbench, server):
    server.tensor = bytes(SIZE)
    assert "checksum" in kmbench("fetch", "gpt2", status=2).stderr
    assert not list(kmbench.path.glob("cache/*gpt2*"))


def test_a_damaged_file_is_named(kmbench, server):
    (kmbench.path / "cache").mkdir()
    np.save(kmbench.path / "cache/gpt2-wte.npy", np.zeros((300, 768), np.float32))
    assert "gpt2-wte.npy: its checksum" in kmbench(*kmbench.experiment(cases=CASES), status=2).stderr


@pytest.mark.parametrize("ranges", [True, False])
def test_a_download_serves_later_runs(kmbench, server, ranges):
    table = np.load(data_file("gpt2-wte.npy"))
    server.ranges, server.tensor = ranges, table.tobytes()
    kmbench("fetch", "gpt2")
    kmbench(*kmbench.experiment(cases=CASES[:1]), *external("keep"), "--trusted")
    assert np.array_equal(np.load(kmbench.path / "points.npy"), table[:200, :16])
    assert len(server.asked) == 1
