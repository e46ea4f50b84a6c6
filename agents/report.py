"""What an agent knows of each arm, as a table."""

import numpy as np
import pandas as pd
from scipy import special

from mv_bandit_gym import checks
from mv_bandit_gym.agents.engine.state import ArmTable


def report(arms: ArmTable, rho: float, confidence: float) -> pd.DataFrame:
    """`low` and `high` bound the arm's true mean-variance. They are NaN until two of its rewards differ.

    Student's interval for the mean and the chi-squared one for the variance are joined by adding their reaches in
    squares, on each side. That suits Gaussian rewards. Where an arm's skew and kurtosis make the estimate noisier
    than that, the interval is widened to match.
    """
    tail, pulls = (1 - checks.confidence(confidence)) / 2, arms["pulls"].copy()
    means, variances = (np.where(pulls > 0, arms[name], np.nan) for name in ("mean", "variance"))
    freedom = np.where(variances > 0, pulls - 1, np.nan)
    unbiased, least, most = (
        arms["squares"] / divisor for divisor in (freedom, *(special.chdtri(freedom, p) for p in (tail, 1 - tail)))
    )
    mean_reach = rho * special.stdtrit(freedom, 1 - tail) * np.sqrt(variances / freedom)
    excess = (arms["fourths"] - 2 * rho * arms["cubes"]) / (freedom + 1) - 3 * variances**2
    widening = np.sqrt(1 + np.maximum(excess, 0) / (rho**2 * variances + 2 * variances**2))
    table = {
        "pulls": pulls,
        "mean": means,
        "variance": variances,
        "mean_variance": rho * means - variances,
        "low": rho * means - unbiased - widening * np.hypot(mean_reach, most - unbiased),
        "high": rho * means - unbiased + widening * np.hypot(mean_reach, unbiased - least),
    }
    return pd.DataFrame(table).rename_axis("arm")
