import json

import gymnasium as gym
import numpy as np
import pytest

from opponent_envs import goldminer_v0
from tests.goldminer.positions import TRUTH, ground

ROWS = [[0, -1, 450], [-3, 120, -2]]


def started(games, **options):
    env = gym.make_vec("opponent_envs/GoldMiner-v0", num_envs=games, **options)
    env.reset(seed=0)
    return env.batch.records


@pytest.fixture(scope="module")
def generated():
    return np.array([ground(g) for g in started(2000)])


@pytest.mark.parametrize(
    ("kind", "least", "most", "mean"),
    [(1, 17, 24, 21), (0, 38, 80, 55), (-1, 24, 45, 36), (-2, 23, 48, 38), (-3, 27, 50, 39)],
)
def test_generated_maps_have_the_competitions_proportions(generated, kind, least, most, mean):
    cells = np.minimum(generated, 1) == kind
    counts = cells.sum(axis=(1, 2))
    assert generated.shape[1:] == (9, 21)
    assert (counts.min(), counts.max()) == (least, most)
    assert counts.mean() == pytest.approx(mean, rel=0.1)
    assert np.ptp(cells.mean(axis=0)) < 0.08  # No cell favours a kind.


def test_gold_is_drawn_row_by_row_from_a_budget(generated):
    for rows in generated[:200]:
        budget = 10_000
        for gold in rows[rows > 0]:
            assert gold % 50 == 0 and gold <= max(min(budget, 1250), 50)
            budget -= gold
    assert {rows[rows > 0][0] for rows in generated} == set(range(50, 1251, 50))


def test_all_four_start_on_any_one_cell():
    records = started(200, maps=ROWS)
    x, y = records["x"][:, TRUTH], records["y"][:, TRUTH]
    assert not np.ptp(x, axis=1).any() and not np.ptp(y, axis=1).any()
    assert len(set(zip(x[:, 0], y[:, 0]))) == 6


def test_a_map_fixes_the_places_of_mines_and_not_their_gold():
    maps = np.array([ground(g) for g in started(50, maps=ROWS)])
    assert (np.minimum(maps, 1) == np.minimum(ROWS, 1)).all()
    assert len(set(maps[:, 0, 2])) > 10


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_way_to_give_a_map(tmp_path, encoding):
    path = tmp_path / "map1"
    path.write_text(json.dumps(ROWS, indent=1), encoding, newline="\r\n")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    matrices = ROWS, [ROWS], np.array(ROWS, float), np.array(ROWS, str).tolist()
    for source in (path, str(path), [path], tmp_path, *matrices):
        assert ground(started(1, maps=source, keep_gold=True)[0]) == ROWS


def test_each_game_draws_one_of_the_maps():
    firsts = started(900, maps=[[[1, 0]], [[2, 0]], [[3, 0]]], keep_gold=True)["cells"][:, TRUTH, 0]
    assert np.bincount(firsts).tolist() == pytest.approx([0, 300, 300, 300], abs=55)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not JSON"),
        ("0,-1,50\n", "not JSON.*list of rows"),
        ('{"rows": [[50]]}', "list of rows"),
        ("[0, 50]", "list of rows"),
        ("[[0, 50], [0]]", "row 2 has 1 cells, but row 1 has 2"),
        ("[[50, -4]]", "row 1, column 2 holds -4"),
        ("[[50], [0.5]]", "row 2, column 1 holds 0.5"),
        ("[[50, true]]", "holds True"),
        ("[[50, NaN]]", "holds nan"),
        ('[["1.000"]]', "holds '1.000'"),
        ("[[30001]]", "up to 30,000"),
        ("[[0, -1]]", "no gold"),
        ("[[]]", "1 to 128"),
        (json.dumps([[50] * 129]), "129 x 1.*1 to 128"),
        ("[" * 10**5, "decoding a JSON array"),
        (" " * 2**21, "at most 1,048,576 bytes"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    path = tmp_path / "mine.json"
    path.write_text(content)
    with pytest.raises(ValueError, match=rf"mine\.json: .*{message}"):
        goldminer_v0.parallel_env(maps=path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maps": "nowhere.json"}, "No such file"),
        ({"maps": []}, "no map"),
        ({"maps": 7}, "list of rows"),
        ({"maps": [ROWS, [[50]]]}, "map 2: it is 1 x 1, but the first map is 3 x 2"),
        ({"maps": [[[50] * 100] * 100] * 201}, "2,000,000 cells"),
        ({"keep_gold": True}, "give maps="),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        goldminer_v0.parallel_env(**options)
