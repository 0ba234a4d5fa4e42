"""A wheel, and an install from git, each run the demo for a user who cannot write to them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from cluster.jobs import require, require_programs, slow
from helpers import ROOT, execute

pytestmark = [pytest.mark.timeout(1200), slow]
NOBODY = 65534
AS_USER = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] * (
    os.geteuid() == 0
)


def succeed(*command, cwd=None):
    done = execute(command, cwd, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def place():
    """Outside pytest's own folder, which other users may not enter."""
    require_programs("git", *AS_USER[:1])
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def users_python():
    for python in (os.path.realpath(sys.executable), "/usr/bin/python3"):
        check = "import ensurepip, sys; sys.exit(sys.version_info < (3, 11))"
        if not subprocess.run(
            [*AS_USER, "env", python, "-c", check], capture_output=True
        ).returncode:
            return python
    return require(False, "no Python 3.11 with venv that another user may run")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_elsewhere(place, source):
    succeed(users_python(), "-m", "venv", place / "venv")
    pip = [place / "venv/bin/pip", "--disable-pip-version-check", "--quiet"]
    if source == "wheel":
        succeed(*pip, "wheel", "--no-deps", "--wheel-dir", place, ROOT)
        wanted = f"{next(place.glob('dtsa_mpi-*.whl'))}[mpich]"
    else:
        require((ROOT / ".git").exists(), "this is not a git checkout")
        succeed(*pip, "install", "--upgrade", "pip")  # An old one wants a host after file://.
        wanted = f"dtsa-mpi[mpich] @ git+{ROOT.as_uri()}"
    succeed("env", "-u", "PYTHONPATH", *pip, "install", wanted)
    for data in ("launch/experiments", "topologies"):
        shutil.copytree(ROOT / data, place / data)
    (home := place / "home").mkdir()
    home.chmod(0o777)

    # Nothing of ours is in its environment, and its bin folder is not on the PATH.
    command = [*AS_USER, "env", "-i", f"HOME={home}", "PATH=/usr/bin:/bin", place / "venv/bin/dtsa"]
    demo = place / "launch/experiments/demo.toml"
    # A tenth of its steps: eleven ranks crawl on a machine that is busy with other work.
    options = ["--out", "demo", "--json", "--set", "iterations=20_000"]
    summary = json.loads(succeed(*command, "run", demo, *options, cwd=home))
    assert (summary["status"], summary["agents"], summary["ranks"]) == ("done", 11, 11)
    assert summary["checks"]["average"]["state"] == "passed"
    assert (home / "demo/state.npz").stat().st_uid != 0
    succeed(*command, "report", "demo", cwd=home)
    assert "<html" in (home / "demo/report.html").read_text()
