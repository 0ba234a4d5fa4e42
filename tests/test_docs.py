"""Runs the manual's examples, a page at a time, in a folder that looks like a clone."""

import os
import re
import sys
import sysconfig

import pytest
from helpers import ROOT, execute

from dtsa_mpi import Experiment
from dtsa_mpi.experiment.model import StepSettings
from dtsa_mpi.experiment.network import Graph, Outage, Stragglers
from dtsa_mpi.problems import KINDS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# .ci/run and tests/cluster run these, except the benchmarks.
ELSEWHERE = re.compile(r"launch/(local|test|hostfile)|benchmarks/|sbatch|qsub|source ")


@pytest.mark.multirank
@pytest.mark.timeout(400)
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path):
    text = page.read_text()
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for name in ("launch", "topologies"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "ring.toml").write_text("iterations = 100")  # The user's own experiment.
    path = {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}
    modules, commands = [], []
    for number, (language, code) in enumerate(re.findall(r"```(\w+)\n(.*?)```", text, re.S)):
        file = tmp_path / f"example_{number}.{'py' if language == 'python' else language}"
        file.write_text(code)
        if language == "toml":
            Experiment.from_file(file)
        elif language == "python":
            modules.append(file.stem)
        elif language == "sh":
            commands += [
                ["bash", "-c", line] for line in code.splitlines() if not ELSEWHERE.search(line)
            ]
    if modules:
        commands.append([sys.executable, "-c", f"import {', '.join(modules)}"])
    for command in commands:
        done = execute(command, tmp_path, path, timeout=300)
        assert done.returncode == 0, (command, done.stderr)


def test_every_key_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    tables = [Experiment, StepSettings, Graph, Outage, Stragglers, *KINDS.values()]
    keys = {key for table in tables for key in table.model_fields}
    assert [key for key in keys if not re.search(rf"[`\[\n]{key}\b", manual)] == []
