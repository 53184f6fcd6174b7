"""The table of docs/leagues.md."""

from agent_zoo.leagues.folder import FILE_NAME, League
from agent_zoo.runs.report import markdown_table
from benchmarks import RESULTS

LEAGUES = {"kuhn": "Kuhn", "kuhn-psro": "Kuhn, plain PSRO", "soccer": "Soccer, 9 x 6"}


def tables():
    rows = []
    for game, name in LEAGUES.items():
        seeds = [
            League.read(f) for f in sorted((RESULTS / "leagues" / game).glob(f"*/{FILE_NAME}"))
        ]
        last = [league.rounds[-1] for league in seeds]
        rows.append(
            [
                *(name, len(seeds[0].rounds), f"{seeds[0].config.run.steps:,}"),
                ", ".join(
                    f"{'at most ' * each.is_bound}{each.exploitability:z.3f}" for each in last
                ),
                ", ".join(f"{each.seconds:.0f}" for each in last),
            ]
        )
    header = ["Game", "Rounds", "Steps a member", "Exploitability, by seed", "Seconds"]
    yield "leagues", markdown_table(header, rows)
