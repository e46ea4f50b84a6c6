"""The `mv-bandit` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from mv_bandit_gym.cli import arms, compare

app = typer.Typer(
    help="Risk-aware bandits: compare agents, reproduce the paper, and more.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(compare.compare)
app.command()(arms.arms)


def main() -> None:
    """Run the command. Bad input ends in one line on stderr and exit status 1."""
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="mv-bandit", standalone_mode=False))
    except (ValueError, OSError, ImportError, typer.TyperException) as error:
        message = error.format_message() if hasattr(error, "format_message") else str(error)
        sys.exit(f"Error: {' '.join(message.split())}")
