"""The `mv-bandit` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import io
import sys

import typer

from mv_bandit_gym.cli import arms, benchmark, compare, course, play, reproduce, train

_UsageError: type[Exception] = typer.BadParameter.__mro__[1]  # Typer does not export it

app = typer.Typer(
    help="Risk-aware bandits: compare agents, reproduce the paper, and more.",
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(compare.compare)
app.command()(benchmark.benchmark)
app.command()(reproduce.reproduce)
app.command()(arms.arms)
app.command()(play.play)
app.command()(course.assignment)
app.command()(course.grade)
app.command()(train.train)


def main(arguments: list[str] | None = None) -> None:
    """Run the command. Bad input ends in one line on stderr and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console has ρ; stderr does this already
    try:
        sys.exit(app(arguments or sys.argv[1:] or ["--help"], prog_name="mv-bandit", standalone_mode=False))
    except (ValueError, OSError, ImportError, _UsageError) as error:
        message = error.format_message() if hasattr(error, "format_message") else str(error)
        sys.exit(f"Error: {' '.join(message.split())}")
