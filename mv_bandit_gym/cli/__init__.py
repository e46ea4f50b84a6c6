"""The `mv-bandit` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from mv_bandit_gym.cli import compare

app = typer.Typer(
    help="Risk-aware bandits: compare agents, reproduce the paper, and more.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(compare.compare)


def main() -> None:
    """Run the command. Bad input ends in one line on stderr and exit status 1."""
    try:
        app(prog_name="mv-bandit")
    except (ValueError, OSError, ImportError) as error:
        sys.exit(f"Error: {' '.join(str(error).split())}")
