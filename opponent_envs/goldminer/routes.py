"""The cheapest route from a miner to every cell, for the bots."""

import numpy as np

from opponent_envs.core.jit import fill, rule
from opponent_envs.core.record import Field, Record
from opponent_envs.goldminer.board import MOVE_COUNT, REST, TRUTH, direction, kind_of, on_map, place

UNREACHABLE = 2**24  # As a cell's price, this makes it a wall.


def fields(capacity: int) -> list[Field]:
    return [
        ("route_price", "i4", (capacity,)),
        ("first_move", "u1", (capacity,)),
        ("queued", "u1", (capacity,)),
        ("queue", "u1", (capacity, 2)),  # A ring, so its length must be a power of two.
    ]


@rule
def find_routes(g: Record, miner: int, prices: np.ndarray) -> None:
    """Fill "route_price" and "first_move", given the price of entering each `kind_of` cell."""
    # Prices differ little, so a plain queue (Bellman-Ford) seldom visits a cell twice.
    cells, best, first_move = g["cells"][TRUTH], g["route_price"], g["first_move"]
    queue, queued, height, ring = g["queue"], g["queued"], g["height"], len(g["queued"]) - 1
    fill(best, UNREACHABLE)
    x, y = place(g, TRUTH, miner)
    best[x * height + y], first_move[x * height + y] = 0, REST
    queue[0, 0], queue[0, 1] = x, y
    head, tail = 0, 1
    while head < tail:
        x, y = int(queue[head & ring, 0]), int(queue[head & ring, 1])
        cell = x * height + y & ring
        price_here, move_here, queued[cell] = best[cell], first_move[cell], False
        for move in range(MOVE_COUNT):
            dx, dy = direction(move)
            if on_map(g, x + dx, y + dy):
                ahead = cell + dx * height + dy & ring
                price = price_here + prices[kind_of(cells[ahead])]
                if price < best[ahead]:
                    best[ahead], first_move[ahead] = price, move_here if head else move
                    if not queued[ahead]:
                        queue[tail & ring, 0], queue[tail & ring, 1] = x + dx, y + dy
                        queued[ahead] = True
                        tail += 1
        head += 1
