"""A run's drills: whom it meets, and when."""

from itertools import groupby

import pytest
from stable_baselines3.common.callbacks import BaseCallback

from agent_zoo.runs.config import plan
from agent_zoo.runs.folder import RunFolder
from agent_zoo.runs.training import build_model, train, train_in_memory
from opponent_envs.adapters.sb3_vec import GameVecEnv

COMMON = {f"keeper(lean={lean})": 10 for lean in (0, 0.3, 0.6, 1)}
MIXTURE = COMMON | {"offensive": 1}
GAME = {"width": 6, "height": 4, "max_steps": 4, "match_length": 2}


def planned(agent="mappo", options=None, **changes):
    rollouts = {
        "n_envs": 4,
        "n_steps": 8,
        "steps": 20 * 32,
        "n_minibatches": 1,
        "optimizer": "adam",
    }
    run = {"opponent": MIXTURE, "drills": 4, "epochs": 5, "test_games": 2, "final_games": 2}
    return plan("soccer", agent, None, GAME | (options or {}), rollouts | run | changes)


def met_in_each_rollout(config):
    met = []

    class Watch(BaseCallback):
        def _on_step(self):
            return True

        def _on_rollout_end(self):
            met.append(self.training_env.opponent)

    model = train_in_memory(build_model(config), config, [Watch()])
    assert model.env.opponent == config.opponent
    return met


@pytest.mark.parametrize(("agent", "switch", "size"), [("scout", 0, 1), ("mappo", 0.5, 2)])
def test_drills_share_the_first_two_fifths_among_the_common_members(agent, switch, size):
    met = met_in_each_rollout(planned(agent, {"switch_per_game": switch}))
    assert met[9:] == [MIXTURE] * 11
    assert all(len(each) == size and "offensive" not in each for each in met[:8])
    assert 2 <= len([*groupby(met[:8])]) <= 4


def test_a_lone_opponent_needs_no_drills():
    assert set(met_in_each_rollout(planned(opponent="offensive"))) == {"offensive"}


def test_a_model_of_types_knows_a_drilled_network_by_its_name():
    opponent = {"zoo:soccer/dqn": 1, "zoo:soccer/dron-moe": 1}
    met = met_in_each_rollout(planned("scout", {"width": 27, "height": 18}, opponent=opponent))
    assert len(met[0]) == 1 and met[0].keys() < opponent.keys()


def test_a_resumed_run_goes_on_with_its_drills(tmp_path, monkeypatch):
    seated, seat = [], GameVecEnv.set_opponent
    monkeypatch.setattr(
        GameVecEnv, "set_opponent", lambda env, who: (seated.append(who), seat(env, who))
    )
    train(config := planned(), tmp_path / "whole")
    whole, seated[:] = seated[:], []

    def stop(epoch):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "parts", on_epoch=stop)
    assert seated[:2] == whole[:2] and seated[-1] != whole[3]
    seated.clear()
    train(config, tmp_path / "parts", resume=True)
    assert len(whole) == 5 and seated[-3:] == whole[2:] and whole[0] not in seated[:1]
    assert RunFolder(tmp_path / "parts").config().drills == 4
