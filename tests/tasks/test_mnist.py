import gzip
import hashlib
import http.server
import threading

import numpy as np
import pytest

from netsim import InputError
from netsim.tasks import mnist

IMAGES, LABELS = np.arange(24, dtype=np.uint8).reshape(2, 3, 4), np.array([7, 1], np.uint8)


@pytest.fixture
def files(monkeypatch, tmp_path):
    """A tiny data set in MNIST's format, whose digests take the place of the real ones."""
    content = {
        name: bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
        for name, array in zip(mnist.SHA256, [IMAGES, LABELS] * 2, strict=True)
    }
    monkeypatch.setattr(mnist, "SHA256", {name: hashlib.sha256(each).hexdigest() for name, each in content.items()})
    sent = {name: hashlib.sha256(gzip.compress(each, mtime=0)).hexdigest() for name, each in content.items()}
    monkeypatch.setattr(mnist, "DOWNLOAD_SHA256", sent)
    monkeypatch.setenv("NETSIM_CACHE", str(tmp_path / "cache"))
    return content


@pytest.fixture
def server(files, monkeypatch):
    """What it serves by path, which a test may change, and the paths that were asked for."""
    served, asked = {f"/{name}.gz": gzip.compress(each, mtime=0) for name, each in files.items()}, []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path in served else 404)
            self.end_headers()
            self.wfile.write(served.get(self.path, b""))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listening:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(mnist, "ADDRESS", f"http://127.0.0.1:{listening.server_port}/")
        threading.Thread(target=listening.serve_forever, args=(0.01,)).start()
        yield served, asked
        listening.shutdown()


def test_it_is_downloaded_once(server):
    for _ in range(2):
        assert [each.tolist() for each in mnist.load(None)] == [IMAGES.tolist(), LABELS.tolist()] * 2
    assert len(server[1]) == 4


@pytest.mark.parametrize("fault", ["a login page", "cut short", "other data", "missing"])
def test_a_bad_download_is_refused_and_not_kept(server, tmp_path, fault):
    served, path = server[0], "/train-images-idx3-ubyte.gz"
    good = served.pop(path)
    if fault != "missing":
        served[path] = {"a login page": b"<html>", "cut short": good[:-9], "other data": gzip.compress(b"x")}[fault]
    with pytest.raises(InputError, match=r"(?s)(SHA256 hash|404).*--mnist"):
        mnist.load(None)
    assert not list((tmp_path / "cache/mnist").iterdir())
    served[path] = good
    assert mnist.load(None)[1].tolist() == [7, 1]


def test_a_folder_is_read_gzipped_or_not_and_checked(files, write, tmp_path):
    for index, (name, each) in enumerate(files.items()):
        last = write(f"own/{name}", each) if index else write(f"own/{name}.gz", gzip.compress(each))
    assert mnist.load(tmp_path / "own")[0].tolist() == IMAGES.tolist()
    last.write_bytes(last.read_bytes()[:-1] + b"\2")
    with pytest.raises(InputError, match="t10k-labels-idx1-ubyte is damaged"):
        mnist.load(tmp_path / "own")
