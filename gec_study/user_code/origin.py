"""Tells a user's code from a library's."""

import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

PACKAGE = "gec_study"
# Packages that subclass one of ours. They are a user's code even when they are installed.
extending_packages: set[str] = set()
# What `from random import choice` is a method of. Its state differs in every process.
SHARED_GENERATORS = {"random": "_inst", "numpy.random.mtrand": "_rand"}


def shared_generator(value: Any) -> str | None:
    """The module whose generator it is."""
    module = type(value).__module__
    name = SHARED_GENERATORS.get(module)
    return module if name and getattr(sys.modules[module], name) is value else None


def module_name(thing: Any) -> str:
    if isinstance(thing, ModuleType):
        return thing.__name__
    if isinstance(thing, FunctionType):
        # `functools.wraps` gives a library's wrapper the `__module__` of what it wraps.
        return thing.__globals__.get("__name__") or "__main__"
    return thing.__module__ or "builtins"


def is_users(thing: type | FunctionType | ModuleType) -> bool:
    package = module_name(thing).partition(".")[0]
    if package == PACKAGE:
        return False
    # In a worker, `__main__` is Ray's, and a module that came by value is not imported.
    module = sys.modules.get(package)
    if package == "__main__" or package in extending_packages or module is None:
        return True
    folders = list(vars(module).get("__path__", ()))
    location = vars(module).get("__file__") or next(iter(folders), None)
    return not is_installed(location) if location else package not in sys.stdlib_module_names


def is_plain_class(kind: type) -> bool:
    """A user's class whose attributes are all that it holds. A subclass of `set` has more."""
    return is_users(kind) and all(
        is_users(base) or base.__name__ in ("ABC", "Generic", "object") for base in kind.__mro__
    )


@cache
def is_installed(location: str) -> bool:
    path = Path(location).resolve()
    standard = Path(sysconfig.get_path("stdlib")).resolve()
    return path.is_relative_to(standard) or bool({"site-packages", "dist-packages"} & {*path.parts})
