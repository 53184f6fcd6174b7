"""`agent-zoo league`, its meta-solvers, and its folder as an opponent."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import agent_zoo
from agent_zoo.populations.diversity import DiversityBonus
from agent_zoo.populations.meta_solvers import nash, prioritized
from agent_zoo.runs.population import Population
from opponent_envs import make_vec_env
from opponent_envs.soccer.exploiter import SoccerExploiter
from opponent_envs.soccer.game import Soccer

RPS, KUHN = "opponent_envs/RockPaperScissors-v0", "opponent_envs/Kuhn-v0"
SMALL = ["--set=n_envs=64", "--set=n_steps=4", "--set=n_minibatches=1", "--set=width=8", "--jobs=1"]
ONE_THROW = ["rps", "--throws=1", "--history=false", *SMALL, "--steps=8192", "--games=100"]
ONE_THROW += [
    "--set=gamma=0",
    "--set=ent_coef=0",
    "--set=learning_rate=0.05",
    "--fresh",
    "--members=1",
]


def stored(folder):
    return json.loads((folder / "league.json").read_text())


def throws(folder):
    members = map(agent_zoo.load, sorted(folder.glob("members/*.zip")))
    return np.array([each.action_probabilities(np.zeros(6))[0] for each in members])


def test_meta_solvers_on_games_with_known_answers():
    # Rock's win pays double: the equilibrium has paper half the time.
    payoffs = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
    assert nash(payoffs) == approx([0.25, 0.5, 0.25])
    assert prioritized(payoffs) == approx(np.array([4, 0.25, 1]) / 5.25)


def test_best_responses_find_all_three_throws_and_resume_as_if_never_stopped(cli, tmp_path):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    cli("league", *ONE_THROW, "--self-play=0", "--rounds=4", "--out", whole)
    probs, payoffs = throws(whole), np.array(stored(whole)["payoffs"])
    assert payoffs == approx(
        probs @ np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) @ probs.T, abs=0.2
    )
    weights = list(Population.read(whole / "population.json").weights.values())
    assert weights @ probs == approx([1 / 3] * 3, abs=0.1)
    assert probs[2].argmax() == (probs[1].argmax() + 1) % 3 and probs[2].max() > 0.8
    assert (whole / "payoffs.png").read_bytes().startswith(b"\x89PNG")

    cli("league", *ONE_THROW, "--self-play=0", "--rounds=2", "--out", parts)
    shutil.copy(whole / "members" / "002.zip", parts / "members")  # Stopped in mid-round.
    assert (
        cli("league", *ONE_THROW, "--self-play=0", "--rounds=4", "--out", parts).count("round ")
        == 2
    )
    assert stored(parts)["payoffs"] == stored(whole)["payoffs"]
    assert "self_play=0.0 (not 0.5)" in cli("league", *ONE_THROW, "--out", parts, fails=True)


def test_diversity_outweighs_a_best_response():
    """A member plays paper 6 times in 10, and scissors else. Scissors would beat it."""

    class Member:
        def action_probabilities(self, observations, masks):
            return np.tile([0, 0.6, 0.4], (len(masks), 1))

    bonus = DiversityBonus([Member()], 10, seed=0)
    assert bonus(None, np.ones((2, 3)), np.array([0, 1])) == approx([3, -3])
    for reward_bonus, throw in ((None, 2), (bonus, 0)):
        env = make_vec_env(RPS, 64, 0, throws=1, history=False, opponent=Member())
        model = agent_zoo.MAPPO("MlpPolicy", env, 0.05, n_steps=4, n_minibatches=1, width=8, seed=0)
        model.reward_bonus = reward_bonus
        assert model.learn(4096).predict(np.zeros(6), deterministic=True)[0] == throw


def test_an_exact_exploiter_keeps_up_with_a_member(cli, tmp_path, monkeypatch):
    update, answers = SoccerExploiter.update, []

    def noted(self):
        update(self)
        answers.append(self._probs)

    monkeypatch.setattr(SoccerExploiter, "update", noted)
    pitch = {"width": 5, "height": 4, "max_steps": 8}
    words = [f"--{name}={value}" for name, value in pitch.items()]
    cli(
        "league",
        "soccer",
        *words,
        "--members=1",
        "--rounds=1",
        "--jobs=1",
        "--steps=70000",
        "--out",
        tmp_path,
    )
    # Two checks and the start each ask once. Then it is asked at steps 512, 33,280 and 66,048.
    assert len(answers) == 6 and not np.allclose(answers[3], answers[5], atol=0.1)
    member, values = agent_zoo.load(tmp_path / "members/000.zip"), []
    for member.deterministic in (True, False):
        values.append(Soccer(**pitch).best_responses(member)[0].value)
    assert stored(tmp_path)["rounds"][0]["exploitability"] == approx(min(values))


def test_a_leagues_folder_is_an_opponent_everywhere(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli(
        "league",
        "kuhn",
        *SMALL,
        "--steps=2048",
        "--games=50",
        "--rounds=2",
        "--members=1",
        "--diversity=1",
        "--out=l",
    )
    exploitability = stored(Path("l"))["rounds"][1]["exploitability"]
    solved = json.loads(cli("solve", "kuhn", "--opponent=l", "--json"))
    assert solved["exploitability"] == approx(exploitability) and exploitability > 0
    Population(weights={"members/000.zip": 1, "members/001.zip": 3}).write(
        Path("l/population.json")
    )
    env = make_vec_env(KUHN, 2000, 0, opponent=Path("l"), labels=True)
    env.reset()
    names = [env.opponent_types[info["opponent_type"]] for info in env.step(np.ones(2000, int))[3]]
    assert names.count("zoo:l/members/001.zip") / 2000 == approx(0.75, abs=0.04)
    assert agent_zoo.evaluate(Path("l"), KUHN, 50).games == 50
    assert "mean reward" in cli("evaluate", "l", "--games=50")

    words = ["--set=n_envs=8", "--steps=512", "--set=epochs=1", "--set=final_games=20"]
    cli("train", "kuhn", "--agent=mappo", "--opponent=l=1,equilibrium=1", *words, "--out=run")
    cli("train", "kuhn", "--agent=mappo", "--evaluate-with=opponent=zoo:l", *words, "--out=tested")
    assert "one of its members" in cli("benchmark", "l", fails=True)
    shutil.rmtree("l")
    assert sorted(
        json.loads(cli("evaluate", "run", "--games=9", "--json"))["opponent"].values()
    ) == [0.25, 0.75, 1]


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["kuhn", "--seat=first"], "different roles"),
        (["battle", "--scenario=zerg_2_vs_3"], "observe or act differently"),
        (["kuhn", "--steps=10"], "no update"),
        (["kuhn", "--rounds=501"], "at most 1,000"),
        (["kuhn", "--set=opponent=random"], "takes no opponent"),
        (["kuhn", "--exploiter=0.5"], "no exact exploiter"),
        (
            ["soccer", "--width=6", "--height=4", "--agent=mappo", "--exploiter=1"],
            "reads its history",
        ),
        (["kuhn", "--agent=scout"], "give --fresh"),
        (["kuhn"], "other files"),
    ],
)
def test_what_cannot_be_grown_is_refused(cli, tmp_path, words, problem):
    (tmp_path / "notes.txt").write_text("mine")
    assert problem in cli("league", *words, "--out", tmp_path, fails=True)


def test_a_population_names_no_file_outside_its_folder(tmp_path):
    (tmp_path / "population.json").write_text('{"format": 1, "weights": {"../a.zip": 1}}')
    with pytest.raises(ValueError, match="cannot read"):
        agent_zoo.load(tmp_path)
