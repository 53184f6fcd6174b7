"""Whether an agent that trained on the left can take the right seat."""

from opponent_envs.toolkit import LEFT, RIGHT, Setup


def cannot_sit_right(setup: Setup) -> str | None:
    """Say why its networks do not fit there, if they do not."""
    game = setup.game
    left, right = (
        (game.team_size(side), game.action_count(side), list(game.observation_features(side)))
        for side in (LEFT, RIGHT)
    )
    if game.fixed_opponent:
        return "the game has only its own opponent"
    if left != right or setup.opposition.reveal_opponent:
        return "the two sides observe or act differently"
    return None


def unlike_seats(setup: Setup) -> str | None:
    """Say why it would be out of its place there, if it would."""
    swapped = setup.game.as_faced_by(RIGHT) != setup.game
    return cannot_sit_right(setup) or ("the two seats have different roles" if swapped else None)
