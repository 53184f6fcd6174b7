"""Writes a benchmark's report: the page, and its tables and figures in the forms of a paper."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from agent_zoo.benchmark import figures
from agent_zoo.benchmark.entries import Groups
from agent_zoo.benchmark.page import page
from agent_zoo.benchmark.ranking import Ranking
from agent_zoo.benchmark.results import frame_of
from agent_zoo.benchmark.tables import score_table
from agent_zoo.common.files import write_atomically

FOLDER = "report"
_LATEX = {each: f"\\{each}" for each in "&%$#_{}"} | {
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"},
}


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that begins as a formula does."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith((*"=+-@\t\r",)) else cell


def _csv(frame: pd.DataFrame) -> str:
    return frame.map(_as_text).to_csv(index=False, float_format="%.6g")


def latex(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a tabular, which needs the package booktabs."""
    # The braces keep a row that begins with a bracket from being read as an argument of `\\`.
    top, *body = (
        "{}" + " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in line) + r" \\"
        for line in (header, *rows)
    )
    begin = rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}"
    return "\n".join(
        [begin, r"\toprule", top, r"\midrule", *body, r"\bottomrule", "\\end{tabular}\n"]
    )


def _pdf(figure: Figure) -> bytes:
    with rc_context({"pdf.fonttype": 42}):  # Publishers refuse the default, Type 3.
        figure.savefig(content := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return content.getvalue()


def _files(tasks: Mapping[str, Groups], ranking: Ranking) -> Iterator[tuple[str, str | bytes]]:
    yield "results.csv", _csv(frame_of(tasks))
    if ranking.estimates:
        rows = [(k, c, *e) for k, row in ranking.estimates.items() for c, e in row.items()]
        yield (
            "ranking.csv",
            _csv(pd.DataFrame(rows, columns=["agent", "set", "iqm", "low", "high"])),
        )
        yield "ranking.tex", latex(*ranking.table())
        yield "improvement.tex", latex(*ranking.improvement_table)
        yield "ranking.pdf", _pdf(figures.intervals(ranking))
    for heading, groups in tasks.items():
        stem = re.sub(r"[^\w.+-]+", "-", heading).strip(".-")
        yield f"task-{stem}.tex", latex(*score_table(groups))
        for name, figure in figures.of_task(groups).items():
            yield f"task-{stem}-{name}.pdf", _pdf(figure)


def write_report(tasks: Mapping[str, Groups], out: Path) -> None:
    """Write report.html, and the other files in a folder beside it."""
    ranking = Ranking(tasks)
    (out / FOLDER).mkdir(parents=True, exist_ok=True)
    write_atomically(out / "report.html", page(tasks, ranking))
    for name, content in _files(tasks, ranking):
        write_atomically(out / FOLDER / name, content)
