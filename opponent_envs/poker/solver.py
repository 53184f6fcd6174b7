"""Exact answers about any opponent that states its probabilities."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from opponent_envs.core.batch import Batch
from opponent_envs.core.players import PLAYER, STYLE, TYPE, WEIGHT
from opponent_envs.core.policies import memoryless_probs
from opponent_envs.core.record import LEFT, RIGHT
from opponent_envs.core.responses import Equilibrium, Response
from opponent_envs.core.seat import Seat
from opponent_envs.poker.game import Poker
from opponent_envs.poker.sequence_form import SequenceForm


class Population(NamedTuple):
    """The members of a mixture."""

    types: np.ndarray
    names: list[str]
    weights: np.ndarray
    plans: np.ndarray  # (sequence, member)


@cache
def _form(variant: type[Poker]) -> SequenceForm:
    return SequenceForm(variant.tree, variant().tables())


class Solver:
    """Values are the left side's, in chips a hand, over the seats that the game gives it."""

    def __init__(self, game: Poker) -> None:
        self.game, self.form = game, _form(type(game))
        tree = game.tree
        actions, nodes = range(len(tree.action_names)), (s.node for s in tree.info_states)
        self._played = np.array(
            [[tree.played_as(tree.nodes[n], a) for a in actions] for n in nodes]
        )

    def population(self, opponent: Any) -> Population:
        """Read anything that `opponent=` takes."""
        return self._population(Batch(self.game, 1, None, opponent).seats[RIGHT])

    def _population(self, seat: Seat) -> Population:
        rows, terms = seat.lineup[seat.lineup[:, WEIGHT] > 0], self.game.script_terms()
        types, strategies = rows[:, TYPE].astype(int), []
        for kind, row in zip(types.tolist(), rows):
            if kind in seat.players:
                strategies.append(self._ask(seat.players[kind], seat.names[kind]))
            elif (script := int(row[PLAYER])) < len(terms):
                parameters = [1, *row[STYLE : STYLE + terms.shape[1] - 1]]
                strategies.append(np.tensordot(parameters, terms[script], 1).clip(0))
            else:
                strategies.append(self.form.uniform)
        return Population(
            types=types,
            names=[seat.names[kind] for kind in types],
            weights=rows[:, WEIGHT],
            plans=self.form.plans(np.stack(strategies, 2)),
        )

    def _ask(self, model: Any, name: str) -> np.ndarray:
        nodes, ranks, boards = np.array(self.game.tree.info_states).T
        batch = Batch(self.game, len(nodes))
        batch.reset(0)
        records = batch.records
        records["node"], records["cards"][:, RIGHT], records["board"] = nodes, ranks, boards
        records["first"] = RIGHT ^ self.form.seats
        seen, masks = batch.observe(RIGHT)
        rng = np.random.default_rng(0)
        probs = memoryless_probs(model, name, batch.spaces[RIGHT], seen, masks, rng)
        return np.einsum("sa,sab->sb", probs, np.eye(probs.shape[1])[self._played])

    def responses(self, opponent: Any) -> list[Response]:
        members = self.population(opponent)
        values = self.game.seat_shares @ self.form.best_response(members.plans).values
        return [
            Response(name=name, weight=weight, value=value)
            for name, weight, value in zip(members.names, members.weights.tolist(), values.tolist())
        ]

    def best_fixed_value(self, opponent: Any) -> float:
        members = self.population(opponent)
        values = self.form.best_response(members.plans @ members.weights[:, None]).values
        return float(self.game.seat_shares @ values[:, 0])

    def equilibrium(self) -> Equilibrium:
        tree, first = self.game.tree, float(self.form.game_values[0])
        strategy = {
            tree.name(state): {name: p for name, p in zip(tree.action_names, row) if p}
            for state, row in zip(tree.info_states, self.form.equilibrium.tolist())
        }
        return Equilibrium(
            value=float(self.game.seat_shares @ [first, -first]),
            by_seat={"first": first, "second": -first},
            strategy=strategy,
        )

    def expected_rewards(self, batch: Batch) -> Callable[[np.ndarray], np.ndarray] | None:
        """Credit a best response's value, less the regret of each decision.

        Whatever the agent, a hand's chips have that expectation, and only its mistakes add noise.
        """
        seat, opposition = batch.seats[RIGHT], batch.opposition
        if seat.policies or opposition.switch_per_step or batch.episode.max_cycles:
            return None
        members, form = self._population(seat), self.form
        values, action_values = form.best_response(members.plans)
        if not opposition.changes:  # The draws of the opponent and of the seat are luck too.
            values[:] = self.game.seat_shares @ values @ members.weights
        regrets = form.regrets(members.plans, action_values)
        regrets = np.take_along_axis(regrets, self._played[..., None], 1)
        places = np.zeros(len(seat.names), int)
        places[members.types] = np.arange(len(members.types))

        def credits(records: np.ndarray) -> np.ndarray:
            states = form.numbers[records["node"], records["cards"][:, LEFT], records["board"]]
            member = places[records["type"][:, RIGHT]]
            best = values[records["first"], member] * (records["steps"] == 0)
            return best[:, None] - regrets[states, :, member]

        return credits
