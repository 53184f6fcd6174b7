import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import imageio.v3 as iio
import pytest

import agent_zoo
from agent_zoo.registry import AGENTS, DRON_AGENTS
from agent_zoo.runs.config import plan
from agent_zoo.runs.folder import RunFolder
from agent_zoo.runs.sources import locate
from agent_zoo.runs.training import build_model, train


@pytest.fixture
def run(cli, tiny, tmp_path):
    cli("train", "soccer", "--agent", "dron-moe", "--seed", 7, "--out", tmp_path / "a", *tiny)
    return tmp_path / "a"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def test_list(cli):
    printed = cli("list")
    assert all(word in printed for word in ["soccer", "offensive", "--close-starts", *AGENTS])


def test_train_evaluate_and_watch(cli, run):
    folder = RunFolder(run)
    assert folder.config().env_options["width"] == 9
    assert [epoch.steps for epoch in folder.metrics()] == [1024, 2048, 3072, 4096]
    assert iio.imread(run / "curve.png").std() > 0
    score = json.loads(cli("evaluate", run, "--games", 50, "--json"))
    assert score["mean_reward"] == folder.result().mean_reward
    # Rewards are outcomes alone, so the training reward for possession is off.
    assert score["mean_reward"] == pytest.approx(score["win_rate"] - score["loss_rate"])
    against = json.loads(cli("evaluate", run, "--opponent", "offensive", "--games", 200, "--json"))
    assert against["interval"][0] < against["mean_reward"] < against["interval"][1] < 0
    assert "unseen games" in cli("evaluate", run, "--opponent", f"{run}=1,random=2", "--games", 9)
    cli("watch", run, "--opponent", "offensive", "--out", run / "match.gif")
    assert len(iio.imread(run / "match.gif")) > 2
    cli("watch", run, "--max-cycles", 2)


def test_a_saved_model_plays_its_own_game_in_the_way_that_is_asked(cli, tiny, tmp_path):
    words = ["--agent=mappo", "--set=n_envs=8", "--evaluate-with=possession_reward=0.5", *tiny[:-1]]
    cli("train", "soccer", "--opponent=offensive", "--out", tmp_path / "a", *words)
    agent = agent_zoo.load(tmp_path / "a")
    agent.save(tmp_path / "m.zip")

    def score(source, *more):
        return json.loads(cli("evaluate", tmp_path / source, "--games=50", "--json", *more))

    assert score("a")["mean_reward"] == RunFolder(tmp_path / "a").result().mean_reward
    ways = {way: score("m.zip", flag) for way, flag in ((True, "--greedy"), (False, "--sample"))}
    assert ways[True] != ways[False] and score("m.zip") == ways[agent.deterministic]
    options = {"opponent": "offensive", "width": 9, "height": 6, "deterministic": True}
    expected = agent_zoo.evaluate(agent, "opponent_envs/Soccer-v0", 50, **options)
    assert ways[True]["mean_steps"] == expected.mean_steps


def test_a_run_folder_is_an_opponent(run):
    env = gym.make("opponent_envs/Soccer-v0", opponent=run, labels=True, width=9, height=6)
    open_env = env.unwrapped.batch
    env.reset(seed=0)
    expected = agent_zoo.load(run).predict(open_env.observe(1)[0][0])[0]
    assert env.step(0)[4]["opponent_action"] == expected


@pytest.mark.parametrize("agent", [*DRON_AGENTS, "dron-fc2+type", "dual-moe+action"])
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_each_name_builds_what_it_says(agent, preset):
    model = build_model(plan("soccer", agent, preset))
    assert model.double_q == agent.startswith("decouple")
    assert model.policy.dueling == ("dual" in agent)
    assert ("Moe" in type(model.policy).__name__) == ("moe" in agent)
    assert model.multitask == (agent.partition("+")[2] or None)


def test_nothing_is_overwritten(cli, run, tiny, tmp_path):
    before = contents(run)
    assert "--resume" in cli("train", "soccer", "--out", run, *tiny, fails=True)
    assert "seed=7 (not 8)" in cli("train", "--out", run, "--resume", "--seed", 8, fails=True)
    cli("train", "--out", run, "--resume")
    assert contents(run) == before
    assert "not empty" in cli("train", "soccer", "--out", tmp_path, "--resume", fails=True)
    with RunFolder(run).claimed(RunFolder(run).config(), resume=True):
        assert "another process" in cli("train", "--out", run, "--resume", fails=True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["chess"], "the games are"),
        (["soccer", "--agent", "dron"], "the agents are"),
        (["soccer", "--preset", "fast"], "default, paper"),
        (["soccer", "--opponent", "nobody"], "offensive"),
        (["soccer", "--widht", "9"], "unknown option 'widht'"),
        (["soccer", "--width", "2"], "greater than or equal to 4"),
        (["soccer", "--steps", "0"], "steps"),
        (["soccer", "--seed", "-1"], "seed"),
        (["soccer", "--set", "gama=1"], "no setting 'gama'"),
        (["soccer", "--set", "gamma=high"], "gamma='high'"),
        (["soccer", "--set", "tau=5"], "tau=5"),
        (["soccer", "--set", "batch_size=25.5"], "batch_size=25.5"),
        (["soccer", "--set", "learning_rate=[0.003,0]"], "learning_rate="),
        (["battle", "--set", "learning_rate=abc"], "learning_rate="),
        (["soccer", "--set", 'learning_rate={"$schedule": []}'], "list of numbers"),
        (["soccer", "--set", "agent=dqn"], "--agent"),
        (["soccer", "--set", "evaluation_options=3"], "evaluation_options=3"),
        (["soccer", "--evaluate-with", "opponent=nobody"], "offensive"),
        (["soccer", "--evaluate-with", "features=paper"], "other observations"),
        (["soccer", "--device", "gpu"], "device 'gpu'"),
        (["soccer", "stray"], "unexpected 'stray'"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(cli, tmp_path, words, message):
    assert message in cli("train", *words, "--out", tmp_path / "a", fails=True)
    assert not (tmp_path / "a").exists()


def test_a_run_that_fails_at_once_does_not_block_the_corrected_one(cli, tiny, tmp_path):
    words = ["train", "soccer", "--agent=mappo", "--set=policy=GruPolicy", *tiny[:-1]]
    assert "GiB" in cli(
        *words, "--set=n_steps=1000000", "--steps=999000000", "--out", tmp_path, fails=True
    )
    assert "mean reward" in cli(*words, "--set=n_envs=8", "--out", tmp_path)


def test_another_game_does_not_keep_the_fog_of_the_runs_own(cli, tmp_path):
    run = shutil.copytree(locate("soccer/dqn"), tmp_path / "fogged")
    (run / "config.json").write_text(plan("partialsoccer", "dqn").model_dump_json())
    fogged, clear = (
        json.loads(cli("evaluate", run, "--json", "--games=200", *more))["mean_reward"]
        for more in ([], ["--game=soccer"])
    )
    assert fogged < 0.6 and clear > 0.9


def test_fog_in_training_is_not_pooled_with_fog_in_tests(cli, tiny, tmp_path):
    for seed, fog in enumerate(("--detection=0.5", "--evaluate-with=detection=0.5")):
        cli("train", "soccer", fog, "--seed", seed, "--out", tmp_path / str(seed), *tiny)
    assert cli("report", tmp_path).count("detection=0.5) | 1 |") == 2


def test_a_damaged_run_gets_one_line(cli, run, tmp_path):
    config = json.loads((run / "config.json").read_text())
    damages = [
        ("config.json", None, "no config.json"),
        ("config.json", b"{", "cannot read"),
        ("config.json", b"[]", "not a run's config"),
        ("config.json", json.dumps(config | {"format": 2}).encode(), "newer"),
        ("config.json", json.dumps(config | {"epochs": "many"}).encode(), "epochs='many'"),
        ("weights.safetensors", None, "no weights"),
        ("weights.safetensors", (run / "weights.safetensors").read_bytes()[:-9], "damaged"),
    ]
    for number, (name, content, message) in enumerate(damages):
        file = shutil.copytree(run, tmp_path / str(number)) / name
        file.unlink() if content is None else file.write_bytes(content)
        assert message in cli("evaluate", file.parent, fails=True)
        if name != "config.json":
            assert message in cli("train", "--resume", "--out", file.parent, fails=True)
    assert "unknown option 'agent'" in cli("evaluate", run, "--agent", "dqn", fails=True)
    assert "other observations" in cli("evaluate", run, "--features", "paper", fails=True)


def test_a_killed_run_resumes(cli, tiny, tmp_path):
    words = ["train", "soccer", "--out", str(tmp_path), *tiny, "--set=epochs=40", "--steps=40960"]
    folder = RunFolder(tmp_path)
    with subprocess.Popen([sys.executable, "-m", "agent_zoo", *words]) as process:
        while not folder.weights_file.exists() or len(folder.metrics()) < 3:
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    done = folder.checkpoint().description["progress"]["num_timesteps"] // 1024
    before = folder.metrics()[:done]
    assert 0 < done < 40
    cli(*words, "--resume")
    assert folder.metrics()[:done] == before
    assert [epoch.steps for epoch in folder.metrics()] == list(range(1024, 40961, 1024))
    # Adam has counted every update, so its state came through the kill.
    assert folder.checkpoint().tensors["optimizer.0.step"] == folder.metrics()[-1].updates


def test_resuming_is_repeatable_and_survives_a_kill_between_two_files(tmp_path, monkeypatch):
    changes = {
        "steps": 8192,
        "epochs": 4,
        "test_games": 9,
        "final_games": 9,
        "learning_starts": 500,
    }
    config, save = plan("soccer", changes=changes), RunFolder.save_weights

    def dies_at_the_third(self, snapshot):
        if len(self.metrics()) == 3:
            raise OSError("no space left")
        save(self, snapshot)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setattr(RunFolder, "save_weights", dies_at_the_third)
        train(config, tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    for name in "ab":
        train(config, tmp_path / name, resume=True)
        assert [epoch.epoch for epoch in RunFolder(tmp_path / name).metrics()] == [1, 2, 3, 4]
    assert len({(tmp_path / name / "weights.safetensors").read_bytes() for name in "ab"}) == 1


def test_a_budget_in_games(cli, tmp_path):
    settings = ["games=900", "epochs=3", "test_games=9", "final_games=9", "n_envs=32"]
    cli("train", "soccer", "--preset=paper", "--out", tmp_path, *(f"--set={s}" for s in settings))
    assert [epoch.games // 300 for epoch in RunFolder(tmp_path).metrics()] == [1, 2, 3]


def test_sweep_and_report(cli, tiny, tmp_path):
    words = ["sweep", "soccer", "--agents", "dual-fc2,dqn", "--out", tmp_path, *tiny]
    assert "2 runs to train" in cli(*words, "--seeds", 1, "--jobs", 2)
    first = contents(tmp_path / "dqn" / "seed-0")
    assert "4 runs to train, 2 already" in cli(*words, "--jobs", 1)
    assert contents(tmp_path / "dqn" / "seed-0") == first
    assert "holds another run" in cli(*words, "--opponent", "random", fails=True)

    for seed, reward in enumerate([0.1, 0.2, 0.6]):
        path = tmp_path / "dqn" / f"seed-{seed}" / "result.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"mean_reward": reward}))
    # The mean is 0.3, the deviation 0.2646, and Student's t for two degrees of freedom 4.303.
    row = next(line for line in cli("report", tmp_path).splitlines() if "| dqn | 3 |" in line)
    assert "0.300 ± 0.657" in row
    assert (tmp_path / "curves.png").exists()

    cli("train", "soccer", "--agent=dqn", "--out", tmp_path / "other", *tiny, "--opponent=random")
    assert '| dqn (opponent="random") | 1 |' in cli("report", tmp_path)


def test_a_failed_run_does_not_stop_the_sweep(cli, tiny, tmp_path):
    words = ["sweep", "soccer", "--agents=dqn", "--seeds=2", "--jobs=1", "--out", tmp_path, *tiny]
    cli(*words)
    for seed in (0, 1):
        Path(tmp_path, "dqn", f"seed-{seed}", "result.json").unlink()
    Path(tmp_path, "dqn", "seed-0", "weights.safetensors").write_bytes(b"rubbish")
    assert "1 of 2 runs failed" in cli(*words, fails=True)
    assert RunFolder(tmp_path / "dqn" / "seed-1").finished


def test_a_run_from_before_a_game_gained_an_option_still_resumes(cli, run):
    config = json.loads((run / "config.json").read_text())
    del config["env_options"]["kick_off"]
    (run / "config.json").write_text(json.dumps(config))
    assert "unseen games" in cli("train", "--out", run, "--resume")
    assert "kick_off" in cli("train", "--out", run, "--resume", "--kick-off=left", fails=True)
