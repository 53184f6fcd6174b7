import os

# Set before torch or pygame load; test processes already fill the cores.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["SDL_VIDEODRIVER"] = "dummy"
