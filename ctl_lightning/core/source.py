"""Reading a class's source without importing it, since importing torch is slow."""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path


def definition(module: str, name: str) -> ast.ClassDef:
    return next(node for node in _body(module) if isinstance(node, ast.ClassDef) and node.name == name)


def arguments(module: str, name: str) -> list[str]:
    """The keys of `registry.defaults_of`, for a class whose first bases lead to one with no `**kwargs`."""
    own = definition(module, name)
    init = next(
        (node for node in own.body if isinstance(node, ast.FunctionDef) and node.name == "__init__"), None
    )
    names = [argument.arg for argument in (*init.args.args[1:], *init.args.kwonlyargs)] if init else []
    if init and not init.args.kwarg:
        return names
    base, fixed = ast.unparse(own.bases[0]), keywords_passed_up(init) if init else ()
    imports = (node for node in _body(module) if isinstance(node, ast.ImportFrom))
    home = next((node.module for node in imports if base in (alias.name for alias in node.names)), None)
    return [*dict.fromkeys([*(key for key in arguments(home or module, base) if key not in fixed), *names])]


def keywords_passed_up(init: ast.AST) -> frozenset[str | None]:
    calls = (
        n for n in ast.walk(init) if isinstance(n, ast.Call) and getattr(n.func, "attr", None) == "__init__"
    )
    return frozenset(keyword.arg for call in calls for keyword in call.keywords)


@cache
def _body(module: str) -> list[ast.stmt]:
    package, *rest = module.split(".")
    # Finding a module imports its parents, which only ours can afford.
    spec = find_spec(module if package == "ctl_lightning" else package)
    assert spec and spec.origin
    path = Path(spec.origin)
    return ast.parse(
        (path if spec.name == module else path.parent.joinpath(*rest).with_suffix(".py")).read_bytes()
    ).body
