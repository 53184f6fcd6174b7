"""Rock-paper-scissors as text."""

from opponent_envs.core.record import LEFT, RIGHT, Record
from opponent_envs.rps.rules import MOVES, past_move, payoff


def caption(g: Record) -> str:
    return f"throw {g['steps']} of {g['throws']}, score {g['score']:+d}"


def last_throws(g: Record, count: int) -> list[tuple[int, int]]:
    """Return both sides' moves, the oldest first."""
    lags = reversed(range(min(count, g["steps"])))
    return [(int(past_move(g, LEFT, lag)), int(past_move(g, RIGHT, lag))) for lag in lags]


def describe(g: Record, names: tuple[str, str]) -> str:
    """Show the last throws by their initials, the winning ones in capitals."""
    lines, throws = [caption(g)], last_throws(g, 20)
    for side, name in enumerate(names):
        initials = ((MOVES[each[side]][0], payoff(each[side], each[1 - side])) for each in throws)
        lines.append(f"{name:<9}" + " ".join(c.upper() if won > 0 else c for c, won in initials))
    return "\n".join(lines)
