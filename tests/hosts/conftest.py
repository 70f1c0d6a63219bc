"""A project in git, and a PATH on which the hosts' real programs cannot be found."""

import shutil
import subprocess

import pytest

from tests.hosts.standins import Claude, Grok
from tests.support.samples import CORE


@pytest.fixture(autouse=True)
def bin_folder(tmp_path, monkeypatch):
    """The whole PATH: the few tools that we run, and any stand-in that a test adds."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "ps"):
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


@pytest.fixture
def project(tmp_path, bin_folder):
    root = tmp_path / "проект ada's"
    root.mkdir()
    (root / "CORE.md").write_text(CORE)
    subprocess.run(["git", "init", "-q", root], check=True)
    return root


@pytest.fixture
def claude(project):
    return Claude(project).install()


@pytest.fixture
def grok(project):
    return Grok(project).install()


@pytest.fixture(params=[Claude, Grok])
def host(request, project):
    return request.param(project).install()
