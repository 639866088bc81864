"""Finding the code that a stored model needs.

The file only names its parts. Which code a name stands for is for the project's conf/ to say, so a
file from a stranger can run nothing that the project does not run already.
"""

from pathlib import Path
from typing import TypeVar, get_args

from pipeline.code.codebase import current_codebase
from pipeline.code.options import Options
from pipeline.components import targets
from pipeline.components.groups import Group
from pipeline.components.targets import TARGET
from pipeline.errors import PocketlineError
from pipeline.storage.workspace import Workspace

T = TypeVar("T")


def build_declared(group: Group[T], entry: Options, workspace: Workspace) -> T:
    """Return the features, transform or learner of a model file's entry."""
    name = entry["name"]
    declarations = targets.declared(workspace.conf, group.name, name) if TARGET in entry else []
    allowed = list(targets.nested(declarations))

    def find(target: str) -> object:
        if target not in allowed:
            raise PocketlineError(
                f"This model needs {group.name}={name} ({target}), which {workspace.conf} does "
                "not declare, so that code is not run. Use the model in its own project; or, if "
                f"you trust the code, declare it in conf/{group.name}/{name}.yaml."
            )
        return current_codebase().find(target)

    if TARGET in entry:
        declared_targets = [str(declaration[TARGET]) for declaration in declarations]
        # Code that has been renamed is still found by the choice's name.
        was_renamed = declared_targets and entry[TARGET] not in declared_targets
        written = find(declared_targets[0] if was_renamed else entry[TARGET])
    else:
        written = group.built_in(name)

    options = {key: value for key, value in entry.items() if key not in ("name", TARGET)}
    for key, parameter in group.parameters(written).items():
        is_path = Path in (parameter.annotation, *get_args(parameter.annotation))
        if is_path and options.get(key):
            options[key] = workspace.locate(Path(options[key]))
    return group.build(written, targets.instantiate_all(options, find))
