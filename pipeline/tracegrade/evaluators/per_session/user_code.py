"""Users' functions, named as `FILE.py:NAME` or `MODULE:NAME`."""

import ast
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from tracegrade.errors import UsageError, suggestion


def load_function(place: str) -> Callable[..., Any]:
    where, _, name = place.rpartition(":")
    try:
        with redirect_stdout(sys.stderr):
            path = Path(where).resolve()
            module = _import_file(path, path.read_bytes()) if where.endswith(".py") else import_module(where)
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot load the evaluator {place}: {type(error).__name__}: {error}") from error
    if not callable(function := getattr(module, name, None)):
        raise UsageError(f"{where} has no function {name!r}.{suggestion(name, vars(module))}")
    return function  # type: ignore[no-any-return]


@cache
def _import_file(path: Path, source: bytes) -> ModuleType:
    spec = spec_from_file_location(f"tracegrade_evaluator_{abs(hash(path))}", path)
    assert spec is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # So that it can import the files beside it.
    exec(compile(source, path, "exec"), vars(module))
    return module


def code_behind(place: str) -> list[str]:
    """The function and all that it uses in its file, without running any of it. Comments and layout do not show."""
    where, _, name = place.rpartition(":")
    try:
        spec = None if where.endswith(".py") else find_spec(where)
        statements = ast.parse(Path(spec.origin if spec and spec.origin else where).read_bytes()).body
    except OSError, SyntaxError, ValueError, ImportError:
        return [place]  # Loading it will say what is wrong.
    wanted, used = {name}, set[int]()
    while found := [i for i, each in enumerate(statements) if i not in used and _changed_by(each) & wanted]:
        used.update(found)
        wanted |= {node.id for i in found for node in ast.walk(statements[i]) if isinstance(node, ast.Name)}
    return [ast.unparse(statements[i]) for i in sorted(used)]


def _changed_by(statement: ast.stmt) -> set[str]:
    """The names that it defines, or whose objects it changes in place."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    nodes = list(ast.walk(statement))
    changed = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    # A method called for its effect, as in `RULES.update(...)`.
    called = [node.value.func for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)]
    changed += [function for function in called if isinstance(function, ast.Attribute)]
    return {node.id for each in changed for node in ast.walk(each) if isinstance(node, ast.Name)}
