"""Where the Covertype table comes from. Downloads go to a server that the test starts."""

import gzip
import http.server
import threading
import urllib.parse
from functools import partial

import pytest
from conftest import data_file

SMALL_RUN = ["run", "covtype", "--n", 500, "--k", 7, "--impl", "tuned-cpu", "--repetitions", 1]


@pytest.fixture
def served(kmbench):
    """The path of the file that the server offers."""
    folder = kmbench.path / "site"
    folder.mkdir()
    server = http.server.HTTPServer(("127.0.0.1", 0), partial(http.server.SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    for name in ["KMBENCH_OFFLINE", "KMBENCH_DATA_DIR"]:
        kmbench.env.pop(name, None)
    kmbench.env |= {"KMBENCH_COVTYPE_URL": f"http://127.0.0.1:{server.server_port}/c.gz", "no_proxy": "127.0.0.1"}
    yield folder / "c.gz"
    server.shutdown()


def test_without_the_table_every_row_says_synthetic(kmbench, served):
    assert "synthetic" in kmbench(*SMALL_RUN).stdout
    assert {row["case"]["dataset"] for row in kmbench.results("covtype")["rows"]} == {"covtype-synthetic"}


def test_a_download_with_the_wrong_checksum_is_not_kept(kmbench, served):
    served.write_bytes(gzip.compress(b"1,2,3\n"))
    assert "checksum" in kmbench("fetch", status=2).stderr
    assert not list(kmbench.path.glob("cache/*covtype*"))


def test_a_download_serves_later_offline_runs(kmbench, served):
    served.symlink_to(data_file("covtype.data.gz"))
    kmbench("fetch")
    served.unlink()
    kmbench(*SMALL_RUN)
    [row] = kmbench.results("covtype")["rows"]
    assert (row["case"]["dataset"], row["case"]["d"], row["verdict"]) == ("covtype", 54, "exact")


@pytest.mark.parametrize(
    "settings",
    [
        {"http_proxy": "http://me:hunter2@127.0.0.1:99999", "no_proxy": ""},
        {"http_proxy": "odd://me:hunter2@127.0.0.1:{port}", "no_proxy": ""},
        {"KMBENCH_COVTYPE_URL": "http://me:hunter2@127.0.0.1:{port}/c.gz"},
        {"KMBENCH_COVTYPE_URL": "http://127.0.0.1:{port}/hunter2/c.gz?token=hunter2"},
    ],
    ids=["bad port", "bad scheme", "password", "token"],
)
def test_no_credential_reaches_a_file_or_a_message(kmbench, served, settings):
    port = urllib.parse.urlsplit(kmbench.env["KMBENCH_COVTYPE_URL"]).port
    kmbench.env.pop("NO_PROXY", None)
    kmbench.env |= {name: value.format(port=port) for name, value in settings.items()}
    kmbench.env["KMBENCH_GPT2_URL"] = kmbench.env["KMBENCH_COVTYPE_URL"]
    url = "https://me:hun/ter2@example.org/repo?key=hunter2"
    runs = [
        kmbench(*SMALL_RUN, "--label", url, "--external", f"mine=echo cannot reach '{url}' >&2", status=3),
        kmbench("fetch", status=2),
        kmbench("fetch", "gpt2", status=2),
        kmbench("fetch", url, status=2),
        kmbench("fit", url, "-k", 1, status=2),
    ]
    saved = (kmbench.path / "results/local/covtype.json").read_text()
    assert "could not be downloaded" in saved and "cannot reach https://***@example.org/repo?***" in saved
    assert "ter2" not in saved + "".join(run.stdout + run.stderr for run in runs)
