"""Seeds that a sweep trains together are the runs that each would be alone."""

import pytest
import torch

import agent_zoo
from agent_zoo.learners import stacking
from agent_zoo.runs.config import plan
from agent_zoo.runs.folder import RunFolder
from agent_zoo.runs.sweep import sweep
from agent_zoo.runs.together import train_together
from agent_zoo.runs.training import train

SMALL = {"n_envs": 8, "update_interval": 4, "batch_size": 16, "learning_starts": 100}
SMALL |= {"epochs": 2, "test_games": 4, "final_games": 4, "target_update_interval": 64}


def runs(folder, optimizer, **budget):
    changes = SMALL | budget | {"policy_kwargs.optimizer_class": {"$class": optimizer}}
    options = {"width": 6, "height": 4, "max_steps": 6}
    return {
        folder / str(seed): plan(
            "soccer", "decouple-dual-moe+action", "paper", options, changes | {"seed": seed}
        )
        for seed in range(3)
    }


@pytest.fixture
def stacks(monkeypatch):
    """The size of each stacked update."""
    sizes, update = [], stacking._Stack.update
    monkeypatch.setattr(
        stacking._Stack, "update", lambda self: [sizes.append(len(self._members)), update(self)]
    )
    return sizes


@pytest.mark.parametrize("budget", [{"steps": 240}, {"games": 50}])
@pytest.mark.parametrize("optimizer", ["Adam", "Adagrad", "CentredRMSprop"])
def test_each_stacked_seed_is_its_own_run(optimizer, budget, tmp_path, stacks):
    train_together(together := runs(tmp_path, optimizer, **budget))
    assert stacks.count(3) > 10
    for path, config in together.items():
        train(config, alone := path.with_suffix(".alone"))
        (told, found), (expected_told, expected) = (
            RunFolder(p).checkpoint() for p in (path, alone)
        )
        assert told["progress"] == expected_told["progress"] and found.keys() == expected.keys()
        for name in (k for k in found if k.startswith("policy") or k.endswith("step")):
            assert torch.allclose(found[name], expected[name], atol=1e-5)
    assert not torch.equal(*(next(agent_zoo.load(p).policy.parameters()) for p in [*together][:2]))


def test_a_seed_that_fails_stops_no_other_and_resumes_alone(tmp_path, monkeypatch, stacks):
    planned, save = runs(tmp_path, "Adam", steps=400), RunFolder.save_checkpoint

    def save_or_fail(folder, snapshot, metrics):
        if folder.path.name == "1" and len(metrics) == 2:
            raise OSError("the disk is full")
        save(folder, snapshot, metrics)

    with monkeypatch.context() as patched:
        patched.setattr(RunFolder, "save_checkpoint", save_or_fail)
        outcomes = dict(sweep(planned, 1, "cpu"))
    assert stacks and [isinstance(outcomes[path], str) for path in planned] == [False, True, False]
    train(planned[tmp_path / "1"], tmp_path / "1", resume=True)
    assert [len(RunFolder(path).metrics()) for path in planned] == [2, 2, 2]
