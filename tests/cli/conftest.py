import pytest


@pytest.fixture(scope="session")
def tiny():
    settings = ["epochs=4", "test_games=20", "final_games=50", "learning_starts=500"]
    return ["--steps", "4096", "--width", "9", "--height=6", *(f"--set={s}" for s in settings)]
