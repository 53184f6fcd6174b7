import os

# Before Numba loads. Every test then checks the rules' indices, and no game compiles twice.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
