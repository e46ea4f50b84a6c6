"""What an agent knows of each arm, as a table."""

import numpy as np
import pandas as pd
from scipy import special

from mv_bandit_gym import checks


def report(pulls: np.ndarray, means: np.ndarray, variances: np.ndarray, rho: float, confidence: float) -> pd.DataFrame:
    """`low` and `high` bound the true mean-variance of a Gaussian arm. They are NaN until two rewards differ.

    The interval joins Student's for the mean and the chi-squared one for the variance, by the method of Zou and
    Donner (2008): on each side, their distances from the estimates add in squares.
    """
    tail = (1 - checks.confidence(confidence)) / 2
    means, variances = (np.where(np.asarray(pulls) > 0, column, np.nan) for column in (means, variances))
    freedom = np.where(variances > 0, np.asarray(pulls) - 1, np.nan)
    squares = pulls * variances
    unbiased = squares / freedom
    mean_reach = rho * special.stdtrit(freedom, 1 - tail) * np.sqrt(variances / freedom)
    least, most = squares / special.chdtri(freedom, tail), squares / special.chdtri(freedom, 1 - tail)
    table = {
        "pulls": np.array(pulls),
        "mean": means,
        "variance": variances,
        "mean_variance": rho * means - variances,
        "low": rho * means - unbiased - np.hypot(mean_reach, most - unbiased),
        "high": rho * means - unbiased + np.hypot(mean_reach, unbiased - least),
    }
    return pd.DataFrame(table).rename_axis("arm")
