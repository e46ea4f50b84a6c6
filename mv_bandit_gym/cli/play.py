"""`mv-bandit play`: a person pulls the arms."""

import secrets
import sys
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
from typer import Option

from mv_bandit_gym import checks
from mv_bandit_gym.cli import options, tables
from mv_bandit_gym.envs.single import MeanVarianceBanditEnv
from mv_bandit_gym.problem.arms import RandomGaussianArms
from mv_bandit_gym.problem.instances import fixed_arms

# Far enough apart to tell in a short game, and with enough risk that the highest mean is often not the best.
_NEW_ARMS = RandomGaussianArms(4, mean_range=(2, 5), variance_range=(0.1, 6))


class Score(NamedTuple):
    arms: list[int]  # in the order played
    regret: float
    pseudo_regret: float


def play(
    arms: Annotated[
        str | None,
        Option(metavar="NAME", help="paper, paper-bernoulli, three-arms or random:K. By default four new arms."),
    ] = None,
    means: options.Means = None,
    variances: options.Variances = None,
    rho: Annotated[float, Option(help="The risk tolerance.")] = 1.0,
    horizon: Annotated[int, Option(help="Pulls in the game.")] = 30,
    agents: Annotated[
        str, Option(metavar="A,B,...", help="Your rivals: names, as in compare, or FILE.py:CLASS.")
    ] = "mvts,mv-imed,mv-lcb,risk-neutral-ts,uniform",
    seed: Annotated[int | None, Option(help="Fixes the arms and their rewards. By default a new game.")] = None,
) -> None:
    """Pull the arms yourself, against the agents."""
    from mv_bandit_gym.experiments.replay import replay

    chosen = _NEW_ARMS if (arms, means, variances) == (None, None, None) else options.arms_from(arms, means, variances)
    seed = secrets.randbelow(10**6) if seed is None else seed
    env = MeanVarianceBanditEnv(arms=chosen, rho=rho, horizon=horizon)
    # The agents go first, so that a mistake in their names does not waste a game.
    rivals = [options.agent_from(text.strip()) for text in agents.split(",")]
    runs = [(label, replay(agent, seed=seed, arms=chosen, rho=rho, horizon=horizon)) for label, agent in rivals]

    print(f"You have {horizon} pulls of the arms 0 to {env.n_arms - 1}, whose means and variances are hidden.")
    print(f"Aim for a high rho * mean - variance, taken over all your rewards, with rho = {rho:g}.")
    print("Type an arm's number, or several with spaces between them. Type q to stop early.\n")
    yours = _game(env, seed)
    if not yours.arms:
        print("No arm was pulled.")
        return

    steps, scores = len(yours.arms), [("you", yours)]
    for label, run in runs:
        last = run.iloc[steps - 1]
        scores.append((label, Score(run["arm"].tolist()[:steps], last["regret"], last["pseudo_regret"])))
    _reveal(env, scores)
    print(f"To play this game again, add --seed {seed}")


def _game(env: MeanVarianceBanditEnv, seed: int) -> Score:
    _, info = env.reset(seed=seed)
    played: list[int] = []
    rewards: list[list[float]] = [[] for _ in range(env.n_arms)]
    for arm in _choices(env.n_arms):
        _, reward, terminated, _, info = env.step(arm)
        played.append(arm)
        rewards[arm].append(reward)
        seen = rewards[arm]
        so_far = f" Its {len(seen)} rewards have mean {np.mean(seen):.3g} and variance {np.var(seen):.3g}."
        print(f"Pull {len(played)} of {env.horizon}: arm {arm} pays {reward:.3g}.{so_far if len(seen) > 1 else ''}")
        if terminated:
            break
    return Score(played, info["regret"], info["pseudo_regret"])


def _choices(n_arms: int) -> Iterator[int]:
    """The arms that are typed or piped in, until q or the end of the input."""
    while True:
        try:
            words = input("arm> " if sys.stdin.isatty() else "").lower().replace(",", " ").split()
        except (EOFError, KeyboardInterrupt):
            return
        for word in words:
            if word in ("q", "quit"):
                return
            try:
                yield checks.whole("The arm", int(word) if word.isdecimal() else word, 0, n_arms - 1)
            except ValueError as error:
                print(f"{error} Or type q to stop.", file=sys.stderr)


def _reveal(env: MeanVarianceBanditEnv, scores: list[tuple[str, Score]]) -> None:
    arms = fixed_arms(env.arms)
    best = arms.best(env.rho)
    facts = {"mean": arms.means, "variance": arms.variances, "mean-variance": arms.mean_variances(env.rho)}
    tables.show(
        f"\nThe true arms, at rho = {env.rho:g}",
        {"arm": [f"{arm} (best)" if best[arm] else str(arm) for arm in range(env.n_arms)]}
        | {heading: map(tables.number, values) for heading, values in facts.items()}
        | {"your pulls": map(str, env.pulls)},
    )
    ranked = sorted(scores, key=lambda pair: pair[1].pseudo_regret)
    tables.show(
        f"After pull {env.pulls.sum()}, on the same rewards (lower is better; pseudo-regret leaves out the luck)",
        {
            "player": [label for label, _ in ranked],
            "pseudo-regret": [tables.number(score.pseudo_regret) for _, score in ranked],
            "regret": [tables.number(score.regret) for _, score in ranked],
            "pulls of the best arm": [str(best[score.arms].sum()) for _, score in ranked],
        },
    )
