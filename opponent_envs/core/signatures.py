"""Reads the signatures of users' functions."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import Any


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Like `inspect.signature`, which raises on a name that is imported only for type checkers."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)
