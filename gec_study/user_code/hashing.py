"""A hash of a class, function or other value, with all of the user's code that it can reach."""

import copyreg
import dataclasses
import hashlib
import logging
import sys
from enum import Enum
from functools import cached_property
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from gec_study.corpora.dataset import Dataset
from gec_study.settings import Settings
from gec_study.user_code import functions
from gec_study.user_code.functions import attributes_of
from gec_study.user_code.origin import PACKAGE, is_users, module_name, shared_generator
from gec_study.user_code.source import digest

# The user's modules that a key has depended on. Workers get these by value.
hashed_modules: set[str] = set()
_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_ADDED_BY_PYTHON = {"_abc_impl", "_is_protocol", "_is_runtime_protocol"}
_ABSENT = object()


def code_hash(value: Any) -> str:
    caches: set[tuple[str, str]] = set()
    while True:
        known = len(caches)
        found = _Walk(caches).hash(value)
        # A cache may have been read before the function that fills it was reached.
        if len(caches) == known:
            return found[:16]


class _Walk:
    """A definition is referred to by the order in which it was reached, never by its module."""

    def __init__(self, caches: set[tuple[str, str]]) -> None:
        self._caches = caches
        self._definitions: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._open: list[int] = []
        self._mentioned: set[str] = set()
        # A worker imports these itself, so there they are copies of what came by value.
        self._imported_late: _Walk | None = None

    def hash(self, value: Any) -> str:
        parts = [self._value(value), self._all_definitions()]
        if self._imported_late is not None:
            parts.append(self._imported_late._all_definitions())
        return digest(parts)

    def _all_definitions(self) -> list[Any]:
        described = []
        for definition in self._definitions:  # which grows as it is read
            hashed_modules.add(module_name(definition))
            is_class = isinstance(definition, type)
            described.append(self._class(definition) if is_class else self._function(definition))
        return described

    def _function(self, function: FunctionType) -> Any:
        syntax, module = functions.syntax_of(function), module_name(function)
        self._caches.update((module, name) for name in syntax.caches)
        self._mentioned = functions.names_in(function)
        imported = []
        for each in functions.users_modules_imported_by(function):
            late = self._imported_late = self._imported_late or _Walk(self._caches)
            late._imported_late, late._mentioned = late, self._mentioned
            imported.append(late._value(each))
        defaults = function.__defaults__, function.__kwdefaults__, attributes_of(function)
        variables = self._named(module, functions.variables_of(function))
        return syntax.hash, variables, imported, self._value(defaults)

    def _class(self, kind: type) -> Any:
        self._mentioned = set()
        own = {name: value for name, value in vars(kind).items() if _counts(kind, name, value)}
        if issubclass(kind, Enum):
            own = {name: value for name, value in own.items() if not name.startswith("_")}
            own |= {name: member.value for name, member in kind.__members__.items()}
        fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
        made = [(field.name, field.default_factory) for field in fields]
        return kind.__name__, self._value([kind.__bases__, made]), self._named(kind.__module__, own)

    def _named(self, module: str, values: dict[str, Any]) -> Any:
        names = sorted(name for name in values if (module, name) not in self._caches)
        return [(name, self._value(values[name])) for name in names]

    def _value(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if isinstance(value, type | FunctionType) and is_users(value):
            if id(value) not in self._numbers:
                self._numbers[id(value)] = len(self._definitions)
                self._definitions.append(value)
            return "definition", self._numbers[id(value)]
        if id(value) in self._open:
            return "within itself", self._open.index(id(value))
        self._open.append(id(value))
        try:
            return self._compound(value)
        finally:
            self._open.pop()

    def _compound(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value).__name__, [self._value(item) for item in value]
        if type(value) is dict:
            return "dict", [(self._value(key), self._value(item)) for key, item in value.items()]
        if isinstance(value, set | frozenset):
            # Each by itself, since their order differs between processes.
            return "set", sorted(ascii(v) if type(v) in _PLAIN else code_hash(v) for v in value)
        if isinstance(value, ModuleType):
            return self._module(value) if is_users(value) else ("module", value.__name__)
        if isinstance(value, type):
            return _library_name(value)
        return self._value(_parts(value))

    def _module(self, module: ModuleType) -> Any:
        hashed_modules.add(module.__name__)
        every = {name: value for name, value in vars(module).items() if not name.startswith("__")}
        used = {name: value for name, value in every.items() if name in self._mentioned}
        whole = not used or {"getattr", "vars", "__dict__"} & self._mentioned
        return self._named(module.__name__, every if whole else used)


def _counts(kind: type, name: str, value: Any) -> bool:
    ignored = {"__repr__", *_ADDED_BY_PYTHON, *getattr(kind, "_not_in_key", ())}
    if name in ignored or name.startswith(functions.NOTE):
        return False
    if name.startswith("__") and not isinstance(value, FunctionType | classmethod | staticmethod):
        return False
    if isinstance(value, FunctionType) and value.__code__.co_qualname.startswith("__create_fn__"):
        return False  # written by `dataclass`
    # A class that came by value has lost what it has in common with a base.
    return not any(vars(base).get(name, _ABSENT) is value for base in kind.__bases__)


def _library_name(thing: Any) -> str:
    module = module_name(thing)
    # Our own files may move between releases.
    return f"{PACKAGE if module.startswith(f'{PACKAGE}.') else module}.{thing.__qualname__}"


def _parts(value: Any) -> Any:
    """Anything else, as plain data and the definitions in it."""
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, cached_property):
        return value.func
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, staticmethod | classmethod):
        return type(value), value.__func__
    if (wrapped := _wrapped_by(value)) is not None:
        return "decorated", wrapped, dict(vars(value).get("registry", {}))  # of `singledispatch`
    if isinstance(value, FunctionType):
        cells = functions.variables_of(value)
        return _library_name(value), [cells.get(name) for name in value.__code__.co_freevars]
    if isinstance(value, BuiltinFunctionType) and isinstance(value.__self__, ModuleType | None):
        return _library_name(value)
    if isinstance(value, logging.Logger) or shared_generator(value):
        return type(value)
    if isinstance(value, PurePath):
        return "path", str(value)
    if isinstance(value, Enum):
        return type(value), value.name
    if isinstance(value, Dataset):
        return value.name if value.missing() else value.identity()
    if isinstance(value, Settings):
        return type(value), attributes_of(value)
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        flat = value.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy()
        return str(value.dtype), tuple(value.shape), hashlib.sha256(flat).hexdigest()
    return _as_pickled(value)


def _wrapped_by(value: Any) -> Any:
    own = object.__getattribute__(value, "__dict__") if type(value).__dictoffset__ else {}
    return None if is_users(type(value)) else own.get("__wrapped__")


def _as_pickled(value: Any) -> Any:
    """What pickle would keep of it. Of what it refuses, the type and the functions in it."""
    reduce = copyreg.dispatch_table.get(type(value))
    try:
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception:
        held = getattr(value, "__dict__", {}).values()
        return type(value), [each for each in held if isinstance(each, FunctionType)]
    if isinstance(reduced, str):
        return type(value), reduced
    items = [list(rest) for rest in reduced[3:5] if rest is not None]
    return type(value), reduced[1:3], items
