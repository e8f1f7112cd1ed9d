import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes text, exactly as given, or bytes to a file of that name."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GEC_STUDY_DATA", str(tmp_path / "data"))
    return tmp_path / "data"
