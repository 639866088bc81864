"""A Python module as a list of statements, each with the names that it binds and uses."""

import ast
from dataclasses import dataclass
from functools import cached_property, lru_cache

from pipeline.storage import digests

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_UNRUN = ("TYPE_CHECKING", "typing.TYPE_CHECKING", "__name__ == '__main__'")
_NOT_BEHAVIOUR = {"annotation", "returns", "type_comment", "type_params", "ctx", "kind", "simple"}


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    binds: frozenset[str]
    """Empty for a statement that is run for its effect, which may concern any name."""

    @property
    def name(self) -> str:
        """Of a function or class."""
        return self.node.name if isinstance(self.node, _DEFINITIONS) else ""

    @cached_property
    def meaning(self) -> tuple[str, frozenset[str]]:
        """A digest that ignores layout, comments, docstrings and types; and the names used."""
        uses: set[str] = set()
        return digests.of(_outline(self.node, uses)), frozenset(uses)


@dataclass(frozen=True)
class Module:
    statements: list[Statement]
    imports: dict[str, set[str]]
    """What each imported name stands for, wherever it is imported. "*" lists whole modules."""
    loads: frozenset[str]
    """The modules that its imports run, or names in them."""


@lru_cache(maxsize=512)
def parse(source: bytes, file: str, package: str) -> Module:
    body = ast.parse(source, file).body
    imports: dict[str, set[str]] = {}
    _find_imports(body, package, imports)
    run = [n for n in body if not isinstance(n, _IMPORTS) and not _is_prose(n) and not _is_unrun(n)]
    variables = {name for n in run if not isinstance(n, _DEFINITIONS) for name in _binds(n)}
    functions = {node.name for node in run if isinstance(node, ast.FunctionDef)}
    statements = [
        Statement(node, _concerns(node, variables, functions).difference(imports)) for node in run
    ]
    loads = imports.pop("", set()).union(*imports.values())
    return Module(statements, imports, frozenset(loads))


def _concerns(node: ast.stmt, variables: set[str], functions: set[str]) -> frozenset[str]:
    """The names that it binds or may change. None, if it may change any."""
    if not _is_ours(node):
        return frozenset()
    names = _binds(node)
    for call in [] if isinstance(node, _DEFINITIONS) else ast.walk(node):
        if isinstance(call, ast.Call):
            callee = _dotted(call.func).split(".")
            if callee[0] in functions or ("random" in callee and callee[-1] != "default_rng"):
                return frozenset()
            given = [_dotted(value) for value in (*call.args, *(k.value for k in call.keywords))]
            names |= variables & {callee[0], *given}  # as `fit` changes an estimator
    return frozenset(names)


def _find_imports(nodes: list[ast.stmt], package: str, found: dict[str, set[str]]) -> None:
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                found.setdefault("", set()).add(alias.name)
                found.setdefault(alias.asname or top, set()).add(
                    (alias.asname and alias.name) or top
                )
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            origin = ".".join(filter(None, [above, node.module]))
            for alias in node.names:
                target = origin if alias.name == "*" else f"{origin}.{alias.name}"
                found.setdefault(alias.asname or alias.name, set()).add(target)
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            _find_imports(getattr(node, block, []), package, found)


def _is_ours(node: ast.stmt) -> bool:
    """Whether all that the statement does is to give names a value."""
    if isinstance(node, ast.Assign):
        parts = (part for target in node.targets for part in ast.walk(target))
        return not any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts)
    return isinstance(node, (ast.AnnAssign, *_DEFINITIONS))


def _binds(node: ast.stmt) -> set[str]:
    if isinstance(node, _DEFINITIONS):
        # A decorator of the module's own may keep what it is given, as a registry does.
        parts = (part for decorator in node.decorator_list for part in ast.walk(decorator))
        return {node.name, *(part.id for part in parts if isinstance(part, ast.Name))}
    names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _is_prose(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_unrun(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) in _UNRUN


def _outline(node: object, uses: set[str]) -> object:
    """As plain lists. Empty fields are left out, since each Python version adds some."""
    if isinstance(node, list):
        return [_outline(n, uses) for n in node if not _is_prose(n) and not isinstance(n, _IMPORTS)]
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if not isinstance(node, ast.AST):
        return node
    if dotted := _dotted(node):
        uses.add(dotted)
        return dotted
    if isinstance(node, ast.AnnAssign) and node.value:
        node = ast.Assign([node.target], node.value)
    fields = [(k, v) for k, v in ast.iter_fields(node) if v and k not in _NOT_BEHAVIOUR]
    return [type(node).__name__, {key: _outline(value, uses) for key, value in fields}]


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return (base := _dotted(node.value)) and f"{base}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
