"""A batch on a device plays the games that `make_batch` plays in NumPy."""

import numpy as np
import pytest
import torch
from gymnasium.error import ResetNeeded

import agent_zoo
from opponent_envs import PartialObservability, make_batch, make_vec_env

SOCCER = "opponent_envs/Soccer-v0"
SMALL = {"width": 9, "height": 6, "max_steps": 12}
slow = pytest.mark.slow


def first_allowed(turn):
    return turn.masks.argmax(1)


def drawing(turn):
    return turn.draw(turn.masks * (1 + turn.game_start[:, None] * np.arange(turn.masks.shape[1])))


def host(value):
    if isinstance(value, tuple):
        return [part for each in value for part in host(each)]
    return [] if value is None else [np.asarray(torch.as_tensor(value).cpu())]


def everything(batch, step):
    parts = [*step]
    for side in batch.open_sides:
        parts += [batch.state(side), batch.opponent_labels(side), batch.endings(side)]
        parts += [batch.truncated_games(side), batch.episode_totals()]
    return host(tuple(parts))


def legal(step, rng):
    return [m if m is None else (rng.random(m.shape) + m).argmax(-1) for m in step.masks]


def assert_same_games(arrays, tensors, steps, change=None):
    rng, ended = np.random.default_rng(0), 0
    step, other = arrays.reset(), tensors.reset()
    for number in range(steps):
        for mine, theirs in zip(everything(arrays, step), everything(tensors, other), strict=True):
            np.testing.assert_allclose(theirs, mine, atol=1e-6, strict=True)
        if change and number == steps // 3:
            change(arrays), change(tensors)
        actions = legal(step, rng)
        step, other = arrays.step(*actions), tensors.step(*actions)
        ended += step.terminated.sum() + step.truncated.sum()
    assert ended > 0 and other.rewards.device == tensors.device


MIXTURE = {"offensive": 1, "defensive": 2, "random": 1}
CASES = {
    "both sides": ("Soccer", SMALL | {"opponent": None}),
    "matches": ("Soccer", SMALL | {"opponent": MIXTURE, "match_length": 3, "adaptive": True}),
    "told": ("Soccer", SMALL | {"opponent": MIXTURE, "reveal_opponent": True, "max_cycles": 7}),
    "fog": ("Soccer", SMALL | {"sight": 3, "detection": 0.7, "noise": 0.5}),
    "functions": ("Soccer", SMALL | {"opponent": {drawing: 1, first_allowed: 1, "random": 1}}),
    "seated left": ("Soccer", SMALL | {"opponent": None, "player": drawing}),
}
SLOW_CASES = {
    "turns": ("Kuhn", {"match_length": 4}),
    "turns with a function": ("Kuhn", {"opponent": drawing, "match_length": 2}),
    "both take turns": ("Kuhn", {"opponent": None}),
    "leduc": ("Leduc", {"opponent": drawing}),
    "rps": ("RockPaperScissors", {"throws": 9, "match_length": 2}),
    "quiz bowl": ("QuizBowl", {"max_cycles": 30}),
    "gold miner": ("GoldMiner", {"max_cycles": 30}),
}


@pytest.mark.parametrize("case", [*CASES, *(pytest.param(name, marks=slow) for name in SLOW_CASES)])
def test_a_seed_gives_the_same_games(device, case):
    game, options = (CASES | SLOW_CASES)[case]
    both = (
        make_batch(f"opponent_envs/{game}-v0", 70, 3, device=d, **options) for d in (None, device)
    )
    assert_same_games(*both, steps=60)


@slow
@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("Battle", {"scenario": "protoss_5_vs_5"}),
        ("Battle", {"scenario": "zerg_5_vs_5", "history": True, "sight": 6, "opponent": "mixed"}),
        ("Battle", {"scenario": "terran_20_vs_20"}),
        ("Football", {}),
    ],
)
def test_games_of_real_numbers_agree_to_rounding(device, game, options):
    size, rng = 500, np.random.default_rng(0)
    arrays, tensors = (
        make_batch(f"opponent_envs/{game}-v0", size, device=d, **options) for d in (None, device)
    )
    step, other = arrays.reset(), tensors.reset()
    same, running = np.ones(size, bool), np.ones(size, bool)
    while running.any():
        gaps = np.abs(step.observations[0] - host(other.observations)[0]).reshape(size, -1)
        same &= ~running | (gaps.max(1) < 1e-4)
        actions = legal(step, rng)
        step, other = arrays.step(*actions), tensors.step(*actions)
        same &= ~running | (step.outcomes[0] == host(other.outcomes)[0][0])
        running &= ~(step.terminated | step.truncated)
    assert same.all()


def test_opponents_and_limits_change_as_on_the_host(device):
    def change(batch):
        batch.set_opponent({first_allowed: 1, "defensive": 1})
        batch.max_cycles = 17

    options = SMALL | {"opponent": drawing, "match_length": 2}
    both = (make_batch(SOCCER, 40, device=d, **options) for d in (None, device))
    assert_same_games(*both, steps=60, change=change)


@pytest.mark.parametrize(
    ("env_id", "options"), [(SOCCER, SMALL), pytest.param("opponent_envs/Kuhn-v0", {}, marks=slow)]
)
@pytest.mark.parametrize("greedy", [False, True])
def test_a_network_with_a_memory_plays_there_as_on_the_host(
    device, env_id, options, greedy, tmp_path
):
    agent = agent_zoo.MAPPO("GruPolicy", make_vec_env(env_id, **options), seed=0)
    with torch.no_grad():
        agent.policy.actor.head.weight *= 300
    agent.deterministic = greedy
    agent.save(file := tmp_path / "agent.zip")
    options = options | {"opponent": {file: 2, "random": 1}, "match_length": 2}
    arrays, tensors = (make_batch(env_id, 20, device=d, **options) for d in (None, device))
    assert tensors.games.players.are_on_device
    assert_same_games(arrays, tensors, steps=30)


def test_bad_actions_raise_and_change_nothing(device):
    batch = make_batch(SOCCER, 3, device=device, **SMALL)
    with pytest.raises(ResetNeeded):
        batch.step([0, 0, 0])
    before = batch.reset().observations[0]
    for actions, words in [([0, 5, 0], "played 5"), ([-1, 0, 0], "played -1"), ([0, 0], "shape")]:
        with pytest.raises(ValueError, match=words):
            batch.step(torch.tensor(actions, device=device))
    with pytest.raises(ValueError, match="integers"):
        batch.step(torch.zeros(3, device=device))
    assert torch.equal(batch.observe(0)[0], before)


def test_a_wrapper_fogs_it_and_it_renders(device):
    options = SMALL | {"render_mode": "ansi"}
    both = [make_batch(SOCCER, 9, device=d, **options) for d in (None, device)]
    for batch in both:
        PartialObservability(batch, sight=2)
    assert_same_games(*both, steps=15)
    assert both[0].render(4) == both[1].render(4)


@pytest.mark.parametrize(
    ("env_id", "device", "words"),
    [(SOCCER, "cuda", 'only on "cpu"'), ("opponent_envs/GRFootball-v0", "cpu", "no device")],
)
def test_what_cannot_run_there_is_refused(env_id, device, words):
    with pytest.raises(ValueError, match=words):
        make_batch(env_id, 2, device=device)


def test_without_a_gpu_it_says_so_in_a_line(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for make in (
        lambda: agent_zoo.MAPPO("MlpPolicy", make_vec_env(SOCCER), device="cuda"),
        lambda: agent_zoo.OpponentDQN("MlpPolicy", make_vec_env(SOCCER), device="cuda"),
    ):
        with pytest.raises(
            ValueError, match=r"^cannot use the device 'cuda': torch finds no CUDA GPU$"
        ):
            make()
