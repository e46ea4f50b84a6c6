"""`replay`: one run of a comparison, step by step."""

from typing import Any

import numpy as np
import pandas as pd

from mv_bandit_gym import checks
from mv_bandit_gym.envs.single import MeanVarianceBanditEnv
from mv_bandit_gym.experiments.players import player_for
from mv_bandit_gym.experiments.roster import roster
from mv_bandit_gym.problem import regret
from mv_bandit_gym.problem.instances import choose_arms, fixed_arms
from mv_bandit_gym.problem.problem import DEFAULT_HORIZON, Problem

MAX_STEPS = 10**7


def replay(
    agent: Any,
    *,
    seed: int,
    arms: Any = None,
    means: Any = None,
    variances: Any = None,
    rho: float | None = None,
    horizon: int = DEFAULT_HORIZON,
    batch: int = 1,
) -> pd.DataFrame:
    """One run, with a row for each `step`: the `arm` played, its `reward`, and the three regrets so far.

    `agent` is one of those that `compare` takes, and `seed` is a run's own, from the column of `Results.final()`.
    With the keywords that `compare` had, the last row has that run's regrets.
    """
    problem = Problem.of(choose_arms(arms, means, variances), rho, horizon, batch)
    seed = checks.whole("seed", seed, 0, 2**32 - 1)
    checks.whole("The horizon of a replay", problem.horizon, 1, MAX_STEPS)
    ((label, build),) = roster([agent], problem.arms).items()
    choices = np.array(player_for(label, build, problem, seed).choices(seed), np.int64)

    env = MeanVarianceBanditEnv(arms=problem.arms, rho=problem.rho, horizon=problem.horizon)
    env.reset(seed=seed)
    rewards, ledgers = np.empty(len(choices)), np.empty((len(choices), len(regret.EMPTY)))
    for step, arm in enumerate(choices.tolist()):
        rewards[step], ledgers[step] = env.step(arm)[1], env.ledger
    played = fixed_arms(env.arms)
    best = played.gaps(problem.rho).argmin()
    ledger: Any = tuple(ledgers.T)
    regrets = regret.regrets(ledger, problem.rho, played.means[best], played.variances[best])
    columns = {"step": np.arange(1, len(choices) + 1), "arm": choices, "reward": rewards}
    return pd.DataFrame(columns | dict(zip(regret.METRICS, regrets, strict=True)))
