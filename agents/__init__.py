"""The agents, one a file. Each is built as `Cls(n_arms, rho, horizon=None, seed=None)`, or by `Cls.for_env(env)`."""

from mv_bandit_gym.agents.base import Agent
from mv_bandit_gym.agents.bmvts import BMVTS
from mv_bandit_gym.agents.epsilon_greedy import EpsilonGreedy
from mv_bandit_gym.agents.expexp import ExpExp
from mv_bandit_gym.agents.mts import MTS
from mv_bandit_gym.agents.mvimed import MVIMED
from mv_bandit_gym.agents.mvlcb import MVLCB
from mv_bandit_gym.agents.mvts import MVTS
from mv_bandit_gym.agents.risk_neutral_ts import RiskNeutralTS
from mv_bandit_gym.agents.sani_mvlcb import SaniMVLCB
from mv_bandit_gym.agents.storage import load
from mv_bandit_gym.agents.uniform import Uniform
from mv_bandit_gym.agents.vts import VTS

__all__ = [
    "BMVTS",
    "BY_NAME",
    "MTS",
    "MVIMED",
    "MVLCB",
    "MVTS",
    "VTS",
    "Agent",
    "EpsilonGreedy",
    "ExpExp",
    "RiskNeutralTS",
    "SaniMVLCB",
    "Uniform",
    "load",
]

BY_NAME: dict[str, type[Agent]] = {
    "mts": MTS,
    "vts": VTS,
    "mvts": MVTS,
    "mv-lcb": MVLCB,
    "mv-imed": MVIMED,
    "mv-lcb-sani": SaniMVLCB,
    "bmvts": BMVTS,
    "expexp": ExpExp,
    "epsilon-greedy": EpsilonGreedy,
    "risk-neutral-ts": RiskNeutralTS,
    "uniform": Uniform,
}
