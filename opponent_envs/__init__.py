"""Two-sided games for opponent modelling. Importing the package registers them."""

import importlib
import pkgutil

from opponent_envs.registry import make_vec_env, register

__version__ = "0.1.0"
__all__ = ["make_vec_env", "register"]

for _module in pkgutil.iter_modules(__path__):
    if _module.name.rpartition("_v")[2].isdigit():
        importlib.import_module(f"{__name__}.{_module.name}")
