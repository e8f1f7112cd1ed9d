"""Finds the variables that a function fills as it runs. What they hold is no setting."""

import ast
from collections.abc import Iterator

_CHANGING_METHODS = {"add", "append", "extend", "insert", "setdefault", "update"}
_EMPTY = {"None", "False", "0", "{}", "[]", "set()", "dict()", "list()", "Counter()"}


def caches_of(function: ast.AST, file: ast.Module) -> frozenset[str]:
    """Those that start empty, and that nothing else in the file writes to."""
    inside = set(ast.walk(function))
    written = {name for node in inside for name in changed_by(node)}
    emptied: set[str] = set()
    starts: set[ast.AST] = set()
    for node in ast.walk(file):
        if node in inside or node in starts:
            continue
        if isinstance(node, ast.Assign | ast.AnnAssign) and _is_empty(node.value):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = [target for target in targets if isinstance(target, ast.Name)]
            starts.update(names)
            emptied.update(name.id for name in names)
        written.difference_update(changed_by(node))
    return frozenset(written & emptied)


def is_cache(name: str, file: ast.Module) -> bool:
    functions = (node for node in ast.walk(file) if isinstance(node, ast.FunctionDef))
    writers = (f for f in functions if any(name in changed_by(node) for node in ast.walk(f)))
    return any(name in caches_of(function, file) for function in writers)


def changed_by(node: ast.AST) -> Iterator[str]:
    """The names along what this node assigns to or adds to: both `a` and `b` in `a.b[k] = v`."""
    stores = isinstance(getattr(node, "ctx", None), ast.Store)
    if not (stores or (isinstance(node, ast.Attribute) and node.attr in _CHANGING_METHODS)):
        return
    while isinstance(node, ast.Attribute | ast.Subscript):
        if isinstance(node, ast.Attribute):
            yield node.attr
        node = node.value
    if isinstance(node, ast.Name):
        yield node.id


def _is_empty(value: ast.expr | None) -> bool:
    text = ast.unparse(value).removeprefix("collections.") if value else ""
    return text in _EMPTY or text in (f"defaultdict({kind})" for kind in ("int", "list", "set"))
