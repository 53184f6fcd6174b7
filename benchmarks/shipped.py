"""The table of the shipped agents: each one's score and budget."""

from agent_zoo.runs.folder import RunFolder
from agent_zoo.runs.report import markdown_table
from agent_zoo.runs.sources import locate, shipped_agents


def tables():
    rows = []
    for name in shipped_agents():
        run = RunFolder(locate(name))
        config, result = run.config(), run.result()
        scores = f"{result.mean_reward:.2f}", f"{100 * result.win_rate:.0f}"
        rows.append([name, *scores, f"{config.steps / 1e6:g}M", config.agent, config.preset])
    header = ["Name", "Reward", "Wins, %", "Steps", "Agent", "Preset"]
    yield "shipped", markdown_table(header, rows)
