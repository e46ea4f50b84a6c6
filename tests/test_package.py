"""The package as users get it: built, installed elsewhere, and upgraded."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def run(*arguments, **options):
    result = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "checkout"
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "results")
    return shutil.copytree(ROOT, folder, symlinks=True, ignore=litter)


def wheel(checkout, folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, checkout)  # by way of the sdist
    return next(folder.glob("*.whl"))


def git_url(checkout, folder):
    for arguments in "init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test":
        run("git", *arguments.split(), cwd=checkout)
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_command_runs_beside_a_users_own_agents_file(source, checkout, tmp_path):
    site = tmp_path / "site"
    pip = sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site
    run(*pip, source(checkout, tmp_path))
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"bin", "mv_bandit_gym"}

    def modules(folder):
        found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        return {path for path in found if "__pycache__" not in path.parts and path.parts[0] != "agents"}

    assert modules(site / "mv_bandit_gym") == modules(checkout / "mv_bandit_gym")
    shutil.copy(ROOT / "examples/own_agent.py", tmp_path / "agents.py")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": os.pathsep.join([str(site), str(tmp_path)])}}
    flags = "compare --agents uniform --agent agents.py:DecayingEpsilon --horizon 50 --runs 2"
    assert "DecayingEpsilon" in run(site / "bin/mv-bandit", *flags.split(), **options)
    assert list(site.rglob("*.compiled")), "the installed copy is the one that ran, and it cached its compiled code"
