import os
import sys
from types import SimpleNamespace

import pytest

os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run `mv-bandit` in this process, in an empty folder. The result has `status`, `out` and `err`."""
    from mv_bandit_gym.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mv-bandit", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        code = stop.value.code
        if isinstance(code, str):  # Python prints such a code and exits with 1
            err, code = f"{err}{code}\n", 1
        return SimpleNamespace(status=code or 0, out=out, err=err)

    return run
