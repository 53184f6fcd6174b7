"""The script `engine`. A zealot scans 5 cells, edge to edge, and a marauder 6."""

import pytest

from agent_zoo.common.training_game import TrainingGame
from agent_zoo.runs.config import plan
from tests.battle.scenes import ATTACK, STOP, WEST, Scene
from tests.battle.test_opponents import played

V0, V1 = (f"opponent_envs/Battle-v{k}" for k in range(2))


@pytest.mark.parametrize(
    ("script", "target"),
    [("attack_closest", 0), ("engine", 1), ("engine(lapse=0)", 0)],
)
def test_a_chaser_under_orders_turns_on_a_bystander_only_if_they_lapse(script, target):
    team = [("stalker", 14, 16), ("stalker", 10, 20)]
    scene = Scene(team, [("zealot", 22, 16)], opponent=script)
    assert played(scene.step([WEST, STOP])) == [ATTACK]
    assert played(scene.step([WEST, STOP], times=9)) == [ATTACK + target]


def test_a_target_that_it_picked_itself_is_dropped_when_it_flees():
    team = [("stalker", 18, 16), ("stalker", 15, 19)]
    scene = Scene(team, [("zealot", 22, 16)], opponent="engine(lapse=0)")
    assert played(scene.step([WEST, STOP])) == [ATTACK]
    assert played(scene.step([WEST, STOP], times=5)) == [ATTACK + 1]


def test_a_target_in_range_is_kept_though_another_comes_nearer():
    team = [("marauder", 17, 16), ("marauder", 16.5, 18)]
    scene = Scene(team, [("marauder", 22, 16)], opponent="engine")
    scene.step()
    scene.left[1]["x"] = 20 - 16
    assert played(scene.step()) == [ATTACK]


@pytest.mark.parametrize(("script", "target"), [("engine", 1), ("engine(initiative=0,lapse=0)", 0)])
def test_an_armed_unit_outranks_a_nearer_medivac(script, target):
    scene = Scene(
        [("medivac", 19, 16), ("marauder", 17, 16)], [("marine", 22, 16)], opponent=script
    )
    assert played(scene.step()) == [ATTACK + target]


def test_the_short_name_is_the_latest_version_but_a_run_keeps_its_own():
    assert (plan("battle").game, plan("battle").opponent) == (V1, "engine")
    old = plan("battle-v0")
    assert (old.game, old.opponent) == (V0, "attack_closest")
    assert plan("battle", saved=old) == old


def test_an_agent_of_one_version_meets_the_others_usual_enemy():
    def options(opponent):
        trained = TrainingGame(V0, "Battle", {"opponent": opponent, "scenario": "zerg_2_vs_3"})
        return trained.options_for(V1, {})

    assert options("attack_closest") == {"scenario": "zerg_2_vs_3"}
    assert options("kite")["opponent"] == "kite"
