import pytest


@pytest.fixture(autouse=True)
def own_trainings_and_no_download(tmp_path_factory, monkeypatch):
    """No test, and no example in the docs, writes to the user's cache of trainings or asks the network for MNIST."""
    folder = tmp_path_factory.mktemp("trainings")
    monkeypatch.setenv("NETSIM_TRAININGS", str(folder))
    monkeypatch.setattr("netsim.tasks.mnist.ADDRESS", f"{folder.as_uri()}/")
    return folder
