import json

import pytest

from sealegs.checkpoint import manifest


class Box:
    """The smallest object with a state dict."""

    def __init__(self, state=None):
        self.state = state

    def state_dict(self):
        return self.state

    def load_state_dict(self, state):
        self.state = state


@pytest.fixture(scope="session")
def box():
    return Box


@pytest.fixture(params=["directory", "archive"])
def container(request):
    return request.param


@pytest.fixture
def rewrite_manifest():
    """Edit a directory's manifest and give it a matching checksum, as its author could."""

    def rewrite(path, edit):
        document = json.loads((path / "manifest.json").read_text())
        edit(document)
        document["checksum"] = manifest.checksum(document)
        (path / "manifest.json").write_text(json.dumps(document))

    return rewrite


@pytest.fixture
def flip_bit():
    def flip(file, offset=-1):
        data = bytearray(file.read_bytes())
        data[offset] ^= 1
        file.write_bytes(data)

    return flip
