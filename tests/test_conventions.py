"""Gymnasium's conventions: its stock wrappers, specs, seeds and attributes, for the single and the vector env."""

import copy
import pickle

import cloudpickle
import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import vector
from own_arms import MIXED, SCIPY, Pareto
from scipy import stats

import mv_bandit_gym as mvb

ID = "MeanVarianceBanditRL-v0"
PROBLEM = {"arms": mvb.RandomGaussianArms(3), "horizon": 4}
BOTH = pytest.mark.parametrize("copies", [None, 3], ids=["single", "vector"])

# The wrappers that take a flat Box and discrete actions, with their arguments.
SHARED = {
    "ClipReward": (-0.5, 0.5),
    "DtypeObservation": (np.float64,),
    "FlattenObservation": (),
    "NormalizeObservation": (),
    "NormalizeReward": (),
    "RecordEpisodeStatistics": (),
    "RescaleObservation": (np.float32(0), np.float32(1)),
    "ReshapeObservation": ((7, 2),),
    "TransformAction": (lambda action: 2 - action, None),
    "TransformObservation": (np.abs, None),
    "TransformReward": (np.negative,),
}
VECTOR = SHARED | {
    "DictInfoToList": (),
    "VectorizeTransformAction": (wrappers.TransformAction,),
    "VectorizeTransformObservation": (wrappers.FlattenObservation,),
    "VectorizeTransformReward": (wrappers.ClipReward,),
}
SINGLE = SHARED | {
    "Autoreset": (),
    "DelayObservation": (2,),
    "FrameStackObservation": (2,),
    "MaxAndSkipObservation": (2,),
    "OrderEnforcing": (),
    "PassiveEnvChecker": (),
    "RenderCollection": (),
    "RepeatAction": (2,),
    "StickyAction": (0.5,),
    "TimeAwareObservation": (),
    "TimeLimit": (3,),
}
KEYWORDS = {
    "VectorizeTransformAction": {"func": lambda action: 2 - action, "action_space": None},
    "VectorizeTransformReward": {"min_reward": 0},
}


def build(copies, **keywords):
    return gym.make_vec(ID, copies, **PROBLEM | keywords) if copies else gym.make(ID, **PROBLEM | keywords)


def rewards(env, steps=4):
    action = np.ones(env.action_space.shape, int)
    return np.array([env.step(action)[4]["raw_reward"] for _ in range(steps)]).tolist()


def episodes(env, seed=None):
    """The rewards of two episodes, of which only the first is given the seed."""
    return [(env.reset(seed=each), rewards(env))[1] for each in (seed, None)]


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")  # RescaleObservation, on float32's bounds
@pytest.mark.parametrize("name", VECTOR)
def test_a_stock_vector_wrapper_gives_what_it_gives_on_sync(name):
    def play(mode):
        envs = getattr(vector, name)(build(3, vectorization_mode=mode), *VECTOR[name], **KEYWORDS.get(name, {}))
        steps = [envs.reset(seed=0)] + [envs.step(np.array([0, 1, step % 3])) for step in range(11)]
        for step in steps:
            if "episode" in step[-1]:
                del step[-1]["episode"]["t"]  # the time taken
        return steps

    np.testing.assert_equal(play(None), play("sync"))


def test_recorded_statistics_count_each_episode_whole():
    envs = vector.RecordEpisodeStatistics(build(2, arms=mvb.GaussianArms([3], [0])))
    envs.reset()
    for _ in range(14):
        envs.step([0, 0])
    assert (list(envs.return_queue), list(envs.length_queue)) == ([12] * 6, [4] * 6)


@pytest.mark.skipif("RecordVideo" not in vector.__all__, reason="this Gymnasium cannot record a vector env")
def test_a_video_of_the_copies_has_a_new_frame_for_each_step(tmp_path):
    pytest.importorskip("moviepy")
    envs = build(2, render_mode="rgb_array")
    envs = vector.RecordVideo(envs, str(tmp_path / "video"), episode_trigger=lambda _: True)
    envs.reset(seed=0)
    rewards(envs, 2)
    assert len({frame.tobytes() for frame in envs.recorded_frames}) == 3
    envs.close()
    assert list(tmp_path.glob("video/*.mp4"))


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
@pytest.mark.parametrize("name", [name for name in SINGLE if hasattr(wrappers, name)])
def test_a_stock_wrapper_leaves_the_regret_right(name):
    arms = mvb.GaussianArms([1, 1, 1], [1, 2, 4])
    env = getattr(wrappers, name)(build(None, arms=arms, max_episode_steps=9, render_mode="ansi"), *SINGLE[name])
    for seed in 0, None:
        env.reset(seed=seed)
        ended = False
        while not ended:
            observation, _, terminated, truncated, info = env.step(int(env.unwrapped.pulls.argmin()))
            assert observation.shape == env.observation_space.shape
            ended = terminated or truncated
        assert info["pseudo_regret"] == pytest.approx(env.unwrapped.pulls @ [0, 1, 3])
        assert env.unwrapped.pulls.sum() == (3 if name == "TimeLimit" else 4)


@BOTH
@pytest.mark.parametrize(
    "keywords",
    [
        {"arms": "three-arms", "rho": np.float32(0.5), "horizon": np.int64(5)},
        {"arms": None, "means": np.arange(2), "variances": pd.Series([1.0, 2.0])},
        {"arms": mvb.GaussianArms([0.1, 1 / 3], [1, 2], names="ab")},
        {"arms": mvb.BernoulliArms([0.2, 0.7], names="ab")},
        {"arms": mvb.EmpiricalArms({"kind": [1, 2], "b": [0, 5, 3]}), "rho": 1},
        {"arms": mvb.RandomGaussianArms(2, (3, 4), (0, 9))},
        {"arms": SCIPY},
        {"arms": {"kind": stats.norm(), "b": stats.rv_discrete(values=([0, 2.5], [0.3, 0.7]))(loc=1)}},
    ],
)
def test_the_spec_survives_json(keywords, copies):
    env = build(copies, **keywords, **({"autoreset_mode": gym.vector.AutoresetMode.DISABLED} if copies else {}))
    spec = EnvSpec.from_json((env if copies else wrappers.ClipReward(env, 0, 1)).spec.to_json())
    twin = gym.make_vec(spec) if copies else gym.make(spec)
    assert twin.unwrapped.problem == env.unwrapped.problem
    assert episodes(twin, 0) == episodes(env, 0)
    assert twin.spec == EnvSpec.from_json(twin.spec.to_json())


@pytest.mark.parametrize("arms", [Pareto(5), MIXED, [stats.rv_histogram(([1, 2], [0, 1, 2]))]])
def test_arms_that_json_cannot_hold_are_named_and_can_be_pickled(arms):
    env = build(None, arms=arms)
    with pytest.raises(ValueError, match="JSON cannot hold: pickle"):
        env.spec.to_json()
    assert gym.make(pickle.loads(pickle.dumps(env.spec))).unwrapped.problem == env.problem


@pytest.mark.parametrize(
    ("arms", "message"),
    [
        ({"kind": "Gaussian"}, "Did you mean|Choose from"),
        ({"kind": "GaussianArms", "means": [1]}, "variances"),
        ({"kind": "DistributionArms", "distributions": [{"name": "describe"}]}, "no distribution 'describe'"),
    ],
)
def test_damaged_json_arms_are_refused(arms, message):
    with pytest.raises(ValueError, match=message):
        build(None, arms=arms)


def test_a_family_from_a_notebook_reaches_a_worker():
    class Mine(mvb.RandomGaussianArms):
        def draw(self, rng):
            return mvb.BernoulliArms(super().draw(rng).means)

    env = build(None, arms=Mine(3))
    assert episodes(pickle.loads(cloudpickle.dumps(env)), 0) == episodes(env, 0)


@BOTH
@pytest.mark.parametrize("asked_first", [False, True])
def test_np_random_seed_replays_unseeded_episodes(copies, asked_first):
    env = build(copies)
    twin, seed = copy.deepcopy(env), asked_first and env.np_random_seed
    played = episodes(env)
    assert played[0] != played[1]
    assert played == episodes(build(copies), seed or env.np_random_seed) != episodes(twin)


def test_np_random_seed_replays_a_list_of_seeds():
    envs = build(3)
    played = episodes(envs, [9, None, 4])
    assert envs.np_random_seed[::2] == (9, 4)
    assert episodes(build(3), envs.np_random_seed) == played


@BOTH
def test_an_assigned_generator_gives_all_later_draws(copies):
    env = build(copies, arms=mvb.GaussianArms([0, 0], [1, 1]))
    seeded = episodes(env, 0)
    env.reset(seed=0)
    rewards(env, 1)
    env.np_random = np.random.default_rng(5)
    wanted = np.random.default_rng(5).standard_normal((copies or 1) * 7)
    rest = rewards(env, 3)
    env.reset()
    assert np.append(np.transpose(rest), np.transpose(rewards(env))).tolist() == wanted.tolist()
    assert env.np_random_seed == -1
    assert episodes(env, 0) == seeded
    with pytest.raises(ValueError, match="np_random is 5: give a generator"):
        env.np_random = 5


@BOTH
@pytest.mark.parametrize(
    "name",
    [
        *("arms", "means", "variances", "rho", "horizon", "observation", "reward", "n_arms", "problem"),
        *("observation_mode", "reward_mode", "num_envs", "autoreset_mode", "max_episode_steps"),
    ],
)
def test_a_setting_cannot_be_changed(name, copies):
    env, message = build(copies), f"{name} cannot be set .* make a new one"
    with pytest.raises(AttributeError, match=message):
        setattr(env.unwrapped, name, 2)
    if not copies:
        with pytest.raises(AttributeError, match=message):
            wrappers.Autoreset(wrappers.TimeLimit(env, 9)).set_wrapper_attr(name, 2)
        with pytest.raises(AttributeError, match=message):
            build(2, vectorization_mode="sync", max_episode_steps=9).set_attr(name, 2)
    assert episodes(env, 0) == episodes(build(copies), 0)


def test_one_copys_arms_cannot_be_changed_but_a_users_own_attribute_can():
    with pytest.raises(TypeError):
        build(2).arms[0] = mvb.GaussianArms([1, 2, 3], [1, 1, 1])
    env = wrappers.TimeLimit(build(None), 9)
    env.unwrapped.note = "a"
    assert env.set_wrapper_attr("note", "b")
    assert not env.set_wrapper_attr("other", "c", force=False)
    assert env.unwrapped.note == "b"


@BOTH
def test_a_render_mode_that_is_set_holds_from_the_next_reset(copies):
    env, twin = build(copies), build(copies, render_mode="ansi")
    env.reset()
    env.render_mode = "ansi"
    with pytest.raises(ValueError, match=r"reset\(\)"):
        env.render()
    assert episodes(env, 0) == episodes(twin, 0)
    assert data_equivalence(env.render(), twin.render())
    with pytest.raises(ValueError, match="render_mode is 'text'"):
        env.render_mode = "text"
