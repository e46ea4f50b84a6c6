"""sb3-contrib's QR-DQN, made risk-aware in a few lines. Needs `pip install sb3-contrib`.

QR-DQN learns the quantiles of each arm's reward, but plays the highest mean. From the same quantiles it can play the
highest mean-variance.
"""

from sb3_contrib import QRDQN

import mv_bandit_gym as mvb

SETTINGS = {
    "gamma": 0,  # a pull does not change what the arms pay
    "learning_rate": 0.02,
    "learning_starts": 100,
    "train_freq": 8,
    "batch_size": 64,
    "exploration_final_eps": 0.01,
    "policy_kwargs": {"net_arch": [16], "n_quantiles": 20},
    "device": "cpu",
}


def qrdqn(env, seed):
    QRDQN("MlpPolicy", env, seed=seed, **SETTINGS).learn(env.unwrapped.horizon)


def risk_aware_qrdqn(env, seed):
    model = QRDQN("MlpPolicy", env, seed=seed, **SETTINGS)

    def best_mean_variance(observations, deterministic=True):
        quantiles = model.quantile_net(observations)  # by observation, quantile and arm
        return (env.unwrapped.rho * quantiles.mean(dim=1) - quantiles.var(dim=1)).argmax(dim=1)

    model.policy._predict = best_mean_variance
    model.learn(env.unwrapped.horizon)


# Both are paid the raw draws. Arm 2 has the highest mean, but arm 1 is far safer.
agents = [mvb.from_learner(learn, observation="constant", reward="raw") for learn in (qrdqn, risk_aware_qrdqn)]
print(mvb.compare([*agents, "mvts", "uniform"], arms="three-arms", rho=1.0, horizon=2000, runs=2, n_jobs=1))
