"""Who sits at a batch's two sides, with the former opponents that are finishing their episodes."""

from collections.abc import Iterable

import numpy as np

from opponent_envs.core.players import LINEUP_COLUMNS
from opponent_envs.core.policies import Policy
from opponent_envs.core.record import LEFT, RIGHT, RUNNING
from opponent_envs.core.seat import Seat


class Seating:
    """The left seat, the right one, then former right ones. `g["lineup"]` is a game's right one."""

    def __init__(self, seats: list[Seat]) -> None:
        self.seats = seats
        self.lineups = np.zeros((len(seats), max(len(s.lineup) for s in seats), LINEUP_COLUMNS))
        for rows, seat in zip(self.lineups, seats):
            rows[: len(seat.lineup)] = seat.lineup
        self.scripts = {script for seat in seats for script in seat.scripts}
        self.policy_sides = sorted({min(n, RIGHT) for n, seat in enumerate(seats) if seat.policies})
        self.has_former = len(seats) > 2
        self.needs_care = self.has_former or bool(self.policy_sides)  # In Python, before a step.

    def with_opponent(self, opponent: Seat, records: np.ndarray) -> Seating:
        """Return the seating in which `opponent` is drawn from now on, and renumber `records`."""
        records["lineup"] += 1
        return Seating([self.seats[LEFT], opponent, *self.seats[RIGHT:]]).pruned(records)

    def pruned(self, records: np.ndarray) -> Seating:
        """Return the seating without the seats that no game needs, and renumber `records`."""
        needed = np.zeros(len(self.seats), bool)
        needed[:2] = True
        playing = (records["status"] == RUNNING) & (records["matches"] > 0)
        needed[records["lineup"][playing]] = True
        if needed.all():
            return self
        records["lineup"] = np.where(needed, needed.cumsum() - 1, RIGHT)[records["lineup"]]
        return Seating([seat for seat, keep in zip(self.seats, needed) if keep])

    def policies(
        self, side: int, records: np.ndarray, types: np.ndarray
    ) -> Iterable[tuple[int, Policy, np.ndarray]]:
        """Return each policy of a side with its type and its rows, given the type of each row."""
        if side == LEFT or not self.has_former:
            return _policies_of(self.seats[side], types)
        lineups = records["lineup"].repeat(len(types) // len(records))
        # One call for a policy that is in several line-ups, or its memory would move on twice.
        found: dict[int, tuple[int, Policy, np.ndarray]] = {}
        for number, seat in enumerate(self.seats[RIGHT:], RIGHT):
            for kind, policy in seat.policies.items():
                rows = found.setdefault(id(policy), (kind, policy, np.zeros(len(types), bool)))[2]
                rows |= (types == kind) & (lineups == number)
        return found.values()


def _policies_of(seat: Seat, types: np.ndarray) -> list[tuple[int, Policy, np.ndarray]]:
    policies, found = seat.policies, []
    # A large mixture in a small batch has few of its members at play.
    kinds = policies.keys() & (policies if len(policies) <= len(types) else types.tolist())
    for stack in seat.stacks if len(kinds) > 1 else ():
        if asked := stack.asked(types):
            found.append(asked)
            kinds.difference_update(stack.kinds)
    return found + [(kind, policies[kind], types == kind) for kind in sorted(kinds)]
