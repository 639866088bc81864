"""A Python file as it was read: a digest of what it does, and the modules that it imports."""

import ast
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from pipeline.storage import digests


@dataclass(frozen=True)
class SourceFile:
    module: str
    path: Path
    name: str
    """Its path from the folder that it is imported from, which is the same on every machine."""
    text: bytes = field(hash=False)

    @property
    def decoded(self) -> str:
        return self.text.decode(errors="replace")

    @property
    def digest(self) -> str:
        """A digest of the file that ignores its comments, docstrings and layout."""
        return self._parsed.digest

    @property
    def imports(self) -> frozenset[str]:
        """Every module that an `import` statement anywhere in the file could name."""
        return self._parsed.imports

    @cached_property
    def _parsed(self) -> "_Parsed":
        is_package = self.path.stem == "__init__"
        package = self.module if is_package else self.module.rpartition(".")[0]
        return _parse(self.text, str(self.path), package)


@dataclass(frozen=True)
class Code:
    """All the code that something uses."""

    files: tuple[SourceFile, ...]
    libraries: frozenset[str] = frozenset()
    """The installed packages that it imports. They are known by their versions, and not read."""

    @classmethod
    def of(cls, files: Iterable[SourceFile], libraries: Iterable[str] = ()) -> "Code":
        """Return the code of these files, in whichever order they were found."""
        return cls(tuple(sorted(set(files), key=lambda file: file.name)), frozenset(libraries))

    @cached_property
    def digest(self) -> str:
        return digests.of(sorted([file.name, file.digest] for file in self.files))


@dataclass(frozen=True)
class _Parsed:
    digest: str
    imports: frozenset[str]


@lru_cache(maxsize=512)
def _parse(text: bytes, path: str, package: str) -> _Parsed:
    """Describe the file's syntax tree as a list of words, and collect its imports on the way.

    `ast.dump` would not do, as each version of Python adds empty fields to its output.
    """
    words: list[str] = []
    imports: set[str] = set()

    def describe(node: object) -> None:
        if isinstance(node, ast.Constant):
            words.append(repr(node.value))
        elif isinstance(node, list):
            for item in node:
                if not _is_docstring(item):
                    describe(item)
        elif isinstance(node, ast.AST):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imports.update(_modules_named(node, package))
            words.append(f"{type(node).__name__}(")
            for name in node._fields:
                value = getattr(node, name, None)
                if value and name != "ctx":
                    words.append(f"{name}=")
                    describe(value)
            words.append(")")
        else:
            words.append(repr(node))

    describe(ast.parse(text, path).body)
    return _Parsed(hashlib.sha256(" ".join(words).encode()).hexdigest(), frozenset(imports))


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _modules_named(statement: ast.Import | ast.ImportFrom, package: str) -> list[str]:
    """Return the statement's dotted names. In `from a import b`, `a.b` may be a module too."""
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    parts = [statement.module] if statement.module else []
    if statement.level:
        parts.insert(0, package.rsplit(".", statement.level - 1)[0])
    origin = ".".join(parts)
    return [origin, *(f"{origin}.{alias.name}" for alias in statement.names)]
