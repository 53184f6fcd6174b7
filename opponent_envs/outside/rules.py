"""The compiled part of every outside game: it keeps count, and remembers each side's actions."""

from typing import NamedTuple

import numpy as np

from opponent_envs.core.game import Rules
from opponent_envs.core.jit import fill, kernel, rule, source_digest
from opponent_envs.core.play import draw_allowed
from opponent_envs.core.record import LEFT, NO_ACTION, RIGHT, Record, record_dtype
from opponent_envs.core.streams import GAME, integer, peek

# The columns of a step's report.
STATUS, OUTCOME = 2, 3
_FEW_MEMBERS = 8
_NEVER = -1


class Sheets(NamedTuple):
    """What the drivers and the rules hand to each other. Each array has a game's number first."""

    features: np.ndarray
    masks: np.ndarray
    moving: np.ndarray
    # By side and member: its recent actions plus 1, how often it played each, then their sum.
    noted: np.ndarray
    shown: np.ndarray  # As much of `noted` as the other side may know by now.
    reports: np.ndarray  # Each side's reward, the status and the outcome.
    seeds: np.ndarray  # Not 0 where the rules have begun a game, for which the env is to be reset.


def template(team_size: int, widths: tuple[int, int], recent: int, history: bool) -> np.ndarray:
    # Most games get one dtype, and so share one compilation.
    members = max(team_size, _FEW_MEMBERS)
    fields: list = [
        ("width", "i4", (2,)),
        ("recent", "i4"),
        ("history", "?"),
        ("decisions", "i8", (2,)),  # In this game.
        ("briefed", "i8", (2,)),  # The "took_over" of the player who last decided.
        ("played", "i4", (2, members)),  # In this step.
    ]
    g = np.zeros((), record_dtype(members, 1, fields))
    g["width"], g["recent"], g["history"] = widths, recent, history
    return g


@rule
def start_match(g: Record, sheets: Sheets) -> None:
    for side in range(2):
        g["briefed"][side] = _NEVER
        for member in range(g["team_size"][side]):
            fill(sheets.noted[g["number"], side, member], 0)
            fill(sheets.shown[g["number"], side, member], 0)


@rule
def start_game(g: Record, sheets: Sheets) -> None:
    fill(g["decisions"], 0)
    sheets.seeds[g["number"]] = integer(g, GAME, 1, 2**31 - 1)


@rule
def script(g: Record, sheets: Sheets, side: int) -> None:
    """Named opponents have played before the rules run."""


@rule
def advance(g: Record, sheets: Sheets) -> int:
    report = sheets.reports[g["number"]]
    for side in range(2):
        g["reward"][side] += report[side]
        for member in range(g["team_size"][side]):
            g["actions"][side, member] = g["played"][side, member]
    g["outcome"] = int(report[OUTCOME])
    return int(report[STATUS])


@rule
def remember(g: Record, sheets: Sheets) -> None:
    """Actions are noted as they are played, since a step may hold several."""


@rule
def observe(g: Record, sheets: Sheets, side: int, member: int, row: np.ndarray) -> None:
    features, column = sheets.features[g["number"], side, member], g["width"][side]
    for index in range(column):
        row[index] = features[index]
    count, recent = g["action_count"][1 - side], g["recent"]
    for other in range(g["team_size"][1 - side] if g["history"] else 0):
        shown = sheets.shown[g["number"], 1 - side, other]
        for age in range(recent):
            if shown[age]:
                row[column + shown[age] - 1] = 1
            column += count
        for action in range(count if shown[-1] else 0):
            row[column + action] = shown[recent + action] / shown[-1]
        column += count


@rule
def state(g: Record, sheets: Sheets, side: int, row: np.ndarray) -> None:
    """The batch asks the env for it."""


@rule
def mask(g: Record, sheets: Sheets, side: int, member: int, row: np.ndarray) -> None:
    allowed = sheets.masks[g["number"], side, member]
    for action in range(len(row)):
        row[action] = allowed[action]


RULES = Rules(
    start_match=start_match,
    start_game=start_game,
    script=script,
    advance=advance,
    remember=remember,
    observe=observe,
    state=state,
    mask=mask,
)


@rule
def _to_move(g: Record, sheets: Sheets, side: int) -> bool:
    for member in range(g["team_size"][side]):
        if sheets.moving[g["number"], side, member]:
            return True
    return False


@rule
def _note(noted: np.ndarray, recent: int, action: int) -> None:
    for age in range(recent - 1, 0, -1):
        noted[age] = noted[age - 1]
    if recent:
        noted[0] = action + 1
    noted[recent + action] += 1
    noted[-1] += 1


def _turn(
    records: np.ndarray,
    sheets: Sheets,
    due: np.ndarray,
    side: int,
    numbers: np.ndarray,
    starts: np.ndarray,
    draws: np.ndarray,
) -> None:
    """As the core's `turn`, but a side plays only where it is to move, and counts its decisions."""
    row = 0
    for index in range(len(records)):
        g = records[index]
        size, decisions = g["team_size"][side], g["decisions"][side]
        asked = due[index] and _to_move(g, sheets, side)
        for member in range(size):
            numbers[0, row], numbers[1, row] = index, g["type"][side] if asked else -1
            starts[0, row] = decisions == 0
            starts[1, row] = g["briefed"][side] != g["took_over"][side]
            draws[row] = peek(g, side, decisions * size + member)
            row += 1


def _settle(
    records: np.ndarray, sheets: Sheets, due: np.ndarray, actions: np.ndarray, opens_step: bool
) -> int:
    """Make the due games' next move final in `actions`. Return a side that chose a masked one."""
    strayed = -1
    for index in range(len(records)):
        g = records[index]
        for side in (LEFT, RIGHT):
            if due[index] and opens_step:
                fill(g["played"][side], NO_ACTION)
            if not (due[index] and _to_move(g, sheets, side)):
                continue
            g["decisions"][side] += 1
            g["briefed"][side] = g["took_over"][side]
            at_random = g["player"][side] == g["script_count"]
            for member in range(g["team_size"][side]):
                if not sheets.moving[index, side, member]:
                    continue
                allowed, action = sheets.masks[index, side, member], actions[side, index, member]
                if at_random or not allowed[action]:
                    strayed = strayed if at_random else side
                    action = draw_allowed(g, side, allowed)
                actions[side, index, member] = g["played"][side, member] = action
                _note(sheets.noted[index, side, member], g["recent"], action)
    return strayed


_DIGEST = source_digest([advance], "outside")
turn, settle = kernel(_turn, _DIGEST), kernel(_settle, _DIGEST)
