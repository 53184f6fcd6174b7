"""Players that compute their strategies exactly, from a model of the opponents."""

from typing import Any

import numpy as np

from opponent_envs.core.layout import LayoutBox
from opponent_envs.core.models import CURRENT_TURN
from opponent_envs.core.turn import draw
from opponent_envs.poker.game import Poker
from opponent_envs.poker.solver import Solver
from opponent_envs.poker.tree import NO_CARD, NOBODY, RANKS

_IMPOSSIBLE = 1e-12  # The likelihood of what a type never does: a stranger may do it.


class _Player:
    """Reads the cards and the betting back from observations."""

    def __init__(self, game: Poker, prior: Any) -> None:
        solver = Solver(game)
        self._game, self._form, self._members = game, solver.form, solver.population(prior)
        self.observation_space = LayoutBox.of(game.observation_features(0))
        self._columns = {name: n for n, name in enumerate(self.observation_space.layout.names)}
        bits = {move: 1 << place for place, move in enumerate(game.columns.betting)}
        keys = np.array([sum(map(bits.__getitem__, node.path)) for node in game.tree.nodes])
        self._order, self._keys = keys.argsort(), np.sort(keys)

    def _nodes(self, rows: np.ndarray, prefix: str) -> np.ndarray:
        columns = [self._columns[name] for name in self._game.columns.betting_names(prefix)]
        keys = (rows[:, columns] > 0) @ (1 << np.arange(len(columns)))
        return self._order[self._keys.searchsorted(keys)]

    def _ranks(self, rows: np.ndarray, card: str) -> np.ndarray:
        if (first := self._columns.get(f"{card}_{RANKS[0]}")) is None:
            return np.full(len(rows), NO_CARD)
        one_hots = rows[:, first : first + len(RANKS)]
        return np.where(one_hots.any(1), one_hots.argmax(1), NO_CARD)

    def _states(self, rows: np.ndarray) -> np.ndarray:
        cards = self._ranks(rows, "card"), self._ranks(rows, "board")
        return self._form.numbers[self._nodes(rows, ""), *cards]

    def _exploitability(self, strategies: np.ndarray) -> np.ndarray:
        return self._game.seat_shares @ self._form.exploitability(strategies)


def _checked(confidence: float) -> float:
    if not 0 <= confidence <= 1:
        raise ValueError(f"confidence is a probability, not {confidence!r}")
    return confidence


class RestrictedNash(_Player):
    """The fixed strategy that does best if its opponent is from `prior` with the probability
    `confidence`, and otherwise a best response to it. 0 is an equilibrium, and 1 a best response.

    :param game: `Kuhn()` or `Leduc()`, with the seat for which `exploitability` is wanted.
    :param prior: a mixture or one opponent, which must state its probabilities.
    """

    def __init__(self, game: Poker, prior: Any, confidence: float) -> None:
        super().__init__(game, prior)
        plan = self._members.plans @ self._members.weights
        self._strategy = self._form.restricted_nash(plan, _checked(confidence))

    def action_probabilities(self, observations: np.ndarray, masks: Any = None) -> np.ndarray:
        """Return how it plays each row."""
        return self._strategy[self._states(np.atleast_2d(observations))]

    @property
    def exploitability(self) -> float:
        """What a best response takes from it in a hand, beyond the game's value."""
        return self._exploitability(self._strategy[..., None]).item()


class BayesianPlayer(_Player):
    """Keeps the exact posterior over a mixture's members, and best responds to it in each hand.

    :param game: `Kuhn()` or `Leduc()`, with the seat for which `exploitability` is wanted.
    :param prior: the mixture, whose members must state their probabilities.
    :param confidence: below 1, it plays the best of the members' `RestrictedNash` responses.
    """

    def __init__(self, game: Poker, prior: Any, confidence: float = 1.0) -> None:
        super().__init__(game, prior)
        form, plans, ends = self._form, self._members.plans, self._form.endings
        self._rng = np.random.default_rng()
        self._responses = None
        if _checked(confidence) < 1:
            self._responses = np.stack([form.restricted_nash(p, confidence) for p in plans.T], 2)
            self._earnings = form.values(form.plans(self._responses), plans)
        shown = np.where(game.tables()["folded"][ends.node] == NOBODY, ends.other_rank, NO_CARD)
        shape = (*form.numbers.shape, NO_CARD + 1, 2, plans.shape[1])
        likelihoods = np.full(shape, _IMPOSSIBLE)
        seen = ends.node, ends.rank, ends.board, shown, ends.seat
        np.add.at(likelihoods, seen, ends.chance[:, None] * plans[ends.other_sequence])
        self._likelihoods = likelihoods

    def predict(
        self, observation: np.ndarray, state: Any = None, episode_start: Any = None, **_: Any
    ) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
        """Act as SB3's agents do. The state begins with each row's posterior."""
        rows, prior = np.atleast_2d(observation), self._members.weights
        hands = rows[:, self._columns["hands_seen"]]
        posterior, counted = state or (np.tile(prior, (len(rows), 1)), np.zeros(len(rows)))
        starts = np.zeros(len(rows), bool) | (False if episode_start is None else episode_start)
        posterior = np.where((starts | (hands == 0))[:, None], prior, posterior)
        cards = (self._ranks(rows, f"last_{card}") for card in ("card", "board", "shown"))
        seats = 1 * (rows[:, self._columns["last_first_seat"]] == 0)
        learns = (hands > counted) & ~starts
        last = tuple(each[learns] for each in (self._nodes(rows, "last_"), *cards, seats))
        posterior[learns] *= self._likelihoods[last]
        posterior /= posterior.sum(1, keepdims=True)

        probs = self._strategies(posterior)[self._states(rows), :, np.arange(len(rows))]
        turn = CURRENT_TURN.get()
        seated = turn is not None and len(turn.uniforms) == len(rows)
        uniforms = turn.uniforms if turn and seated else self._rng.random(len(rows))
        actions = draw(probs, uniforms)
        return actions.reshape(np.shape(observation)[:-1]), (posterior, hands.copy())

    predict.takes_any_rows = True  # type: ignore[attr-defined]

    def _strategies(self, posterior: np.ndarray) -> np.ndarray:
        form = self._form
        if self._responses is None:
            best = form.best_response(self._members.plans @ posterior.T).action_values.argmax(1)
            return best[:, None] == np.arange(form.allowed.shape[1])[:, None]
        chosen = (self._earnings @ posterior.T).argmax(1)[form.seats]
        return np.take_along_axis(self._responses, chosen[:, None], 2)

    def exploitability(self, state: tuple[np.ndarray, ...]) -> np.ndarray:
        """Return that of the strategy which each row of a state from `predict` is now playing."""
        return self._exploitability(self._strategies(state[0]))
