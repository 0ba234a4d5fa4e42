import json
import signal
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, DTSA, A, execute, linear, mpiexec, needs_data

from dtsa_mpi.cli import main


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dtsa(capsys, line):
    status = main(line.split())
    return status, *capsys.readouterr()


def test_a_path_that_the_system_refuses_is_bad_input(capsys):
    status, _, errors = dtsa(capsys, f"run -n 1 --out {'x' * 300}")
    assert status == 2
    assert "File name too long" in errors


def test_a_locale_without_greek_still_gets_the_verdict(tmp_path):
    done = execute([*DTSA, "run", "-n", "1"], tmp_path, {"PYTHONIOENCODING": "latin-1"})
    assert done.returncode == 0
    assert r"\u03b2" in done.stdout


@pytest.mark.multirank
def test_the_advised_ranks_keep_the_agents_and_a_sweep_is_not_ignored_silently(capfd):
    _, _, errors = dtsa(capfd, "run -n 2 --set iterations=5 --set sweep.seed=[1,2]")
    assert "-n 1 --set agents=2 would be much faster" in errors
    assert "[sweep] has no effect" in errors


def test_json_is_all_that_goes_to_standard_output(capsys):
    status, output, errors = dtsa(
        capsys, "run -n 1 --set iterations=1e3 --set W.graph=ring:5 --set V.every=4 --json"
    )
    assert (status, json.loads(output)["iterations"]) == (0, 1000)
    assert errors.startswith("5 agents on 1 rank; W mixes every step")
    assert "V mixes every 4 steps" in errors.splitlines()[0]
    assert "runs/run-1" in errors


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ("--set iterations=5", 0),
        ("--set iterations=5 --set tolerance=1e-9", 1),
        ("--set trails=2", 2),
        ("--set iterations=1e12 --set time_limit_seconds=0.1", 75),
    ],
)
def test_exit_statuses(capsys, settings, status):
    assert dtsa(capsys, f"run -n 1 --set agents=4 {settings}")[0] == status


def test_resume_predict_and_graph(capsys):
    dtsa(capsys, "run -n 1 --set agents=4 --set iterations=70 --out first")
    assert json.loads(dtsa(capsys, "resume first --iterations 2e2 -n 1 --json")[1])["k"] == 200
    assert dtsa(capsys, "predict first/experiment.toml --out curves.csv")[0] == 0
    assert pd.read_csv("curves.csv")["k"].equals(pd.read_csv("first/history.csv")["k"])
    facts = json.loads(dtsa(capsys, "graph ring:6 --weights lazy --json")[1])
    assert (facts["agents"], facts["edges"], facts["connected"]) == (6, 6, True)
    assert facts["sigma"] == pytest.approx(5 / 6)
    assert "0.666667" in dtsa(capsys, "graph ring:6")[1]


def test_help_and_ranks_other_than_the_first_import_little():
    def loaded(modules):
        return set(
            execute(
                [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"]
            ).stdout.split()
        )

    assert "numpy" not in (light := loaded("dtsa_mpi.cli"))
    assert "argparse" in light
    rank = loaded("dtsa_mpi.running.launcher, dtsa_mpi.engine.worker")
    assert "llvmlite" in rank
    assert not rank & {"numba", "scipy", "pydantic", "networkx"}


@pytest.mark.multirank
def test_by_default_it_starts_a_rank_an_agent():
    done = execute([*DTSA, "run", "--set", "W.graph=path:3", "--set", "iterations=100", "--json"])
    assert (done.returncode, json.loads(done.stdout)["ranks"]) == (0, 3)


@pytest.mark.multirank
def test_bad_input_gives_one_message_and_status_2_on_every_rank(tmp_path):
    each = ["sh", "-c", '"$@"; echo status $?', "sh", *DTSA]
    done = execute([*mpiexec(3), *each, "run", "--set", "W.graph=ring:2"])
    assert done.stdout.split() == ["status", "2"] * 3
    assert done.stderr.count("dtsa:") == 1
    assert "3 ranks but only 2 agents" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "runs").exists()


@needs_data
@pytest.mark.multirank
def test_eleven_ranks_on_abilene_from_csv_files(tmp_path):
    np.savetxt("A.csv", A, delimiter=",")
    np.savetxt("b.csv", linear(11)["b"], delimiter=",")
    graph = DATA / "graphs" / "Abilene.graphml"
    (tmp_path / "e.toml").write_text(
        f'tolerance = 5e-4\n[problem]\nA = "A.csv"\nb = "b.csv"\nfast = 3\n[W]\ngraph = "{graph}"'
    )
    done = execute([*mpiexec(11), *DTSA, "run", "e.toml", "--json"])
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["ranks"], round(summary["sigma_W"], 6)) == (0, 11, 0.918454)
    assert {check["state"] for check in summary["checks"].values()} == {"passed"}


def test_sigterm_ends_a_script_once_its_run_is_saved(tmp_path):
    script = """
import os, signal, dtsa_mpi
drift = lambda k, x, y: (k == 5 and os.kill(os.getpid(), signal.SIGTERM)) or (x, y)
problem = {"factory": lambda *_: drift, "fast": 1, "slow": 1}
dtsa_mpi.run(dtsa_mpi.Experiment(problem=problem, steps={"alpha0": 1, "beta0": 1}), out="run")
"""
    assert execute([sys.executable, "-c", script]).returncode == -signal.SIGTERM
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["status"] == "stopped"
