import pytest


@pytest.fixture
def write(root):
    def write(path, text):
        file = root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    return write


@pytest.fixture
def texts(memory):
    """The texts of a query's hits."""
    return lambda query, *args, **options: [hit["text"] for hit in memory.search(query, *args, **options)["hits"]]


@pytest.fixture
def paths(memory):
    return lambda query, *args, **options: [hit["path"] for hit in memory.search(query, *args, **options)["hits"]]
