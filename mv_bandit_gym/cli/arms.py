"""`mv-bandit arms`."""

from typing import Annotated

from typer import Option

from mv_bandit_gym import checks
from mv_bandit_gym.cli import options, tables
from mv_bandit_gym.cli.data import DataFile, takes_data
from mv_bandit_gym.problem.arms import Arms, EmpiricalArms


@takes_data
def arms(
    arms: options.ArmsName = None,
    means: options.Means = None,
    variances: options.Variances = None,
    rho: Annotated[float | None, Option(help="The risk tolerance for the mean-variance and the gap.")] = None,
    out: options.Out = None,
    data: DataFile | None = None,
) -> None:
    """Show which arm is best at each rho, in a table and a plot."""
    from mv_bandit_gym import theory
    from mv_bandit_gym.plotting import risk_return

    chosen = options.arms_from(arms, means, variances, data)
    if not isinstance(chosen, Arms):
        raise ValueError(f"--arms is {arms!r}, which has new arms in each run: give a fixed set of arms.")
    if rho is not None or not isinstance(chosen, EmpiricalArms):
        rho = checks.rho(1.0 if rho is None else rho)

    columns = {"mean": chosen.means, "variance": chosen.variances}
    if rho is not None:
        columns |= {"mean-variance": chosen.mean_variances(rho), "gap": chosen.gaps(rho) * ~chosen.best(rho)}
    spans = {arm: f"{low:.4g} to {high:.4g}" for arm, low, high in theory.best_ranges(chosen)}
    with options.folder_for(out, False, "arms") as folder:
        risk_return.plot(chosen, rho, folder / "arms.png")
    tables.show(
        "Give --rho to see each arm's mean-variance and gap too." if rho is None else f"The arms at rho = {rho:g}",
        {"arm": chosen.names}
        | {heading: map(tables.number, values) for heading, values in columns.items()}
        | {"best for rho": [spans.get(arm, "never") for arm in range(chosen.n_arms)]},
    )
    print(f"Wrote {folder / 'arms.png'}")
