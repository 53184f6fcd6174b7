"""The scripts and raw results behind every figure in the docs."""

from pathlib import Path

RESULTS = Path(__file__).parent / "results"
