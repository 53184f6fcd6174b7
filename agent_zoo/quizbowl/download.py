"""Fetch the public QANTA questions into the user's cache."""

import os
from pathlib import Path

import pooch

QANTA_URL = "https://obj.umiacs.umd.edu/qanta-jmlr-datasets/"
QANTA_FILES = ("qanta.train.2021.12.20.json", "qanta.dev.2021.12.20.json")
URL_VARIABLE = "AGENT_ZOO_QANTA_URL"


def fetch_qanta() -> list[Path]:
    """Return the QANTA files, downloading those that the cache lacks."""
    base = os.environ.get(URL_VARIABLE, QANTA_URL).rstrip("/")
    cache = pooch.os_cache("opponent-envs")
    paths = []
    for name in QANTA_FILES:
        try:
            # The publisher lists no checksums.
            paths.append(Path(pooch.retrieve(f"{base}/{name}", None, fname=name, path=cache)))
        except OSError as error:
            raise OSError(
                f"could not download {base}/{name} ({type(error).__name__}). "
                f"Pass a copy with --questions, or set {URL_VARIABLE} to a mirror."
            ) from error
    return paths
