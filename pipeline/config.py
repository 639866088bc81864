"""Typed settings, checked once. Their defaults and meanings are in `conf/`."""

import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from annotated_types import Interval, Len
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, create_model

from pipeline.components import find, options_of
from pipeline.errors import PocketlineError, suggest
from pipeline.pairs import resolve_pairs
from pipeline.workspace import Workspace

MAX_ITERATIONS = 20_000_000

_STRICT = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
_Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_Texts = BeforeValidator(lambda v: [str(x) for x in (v if isinstance(v, list) else [v])])
_Count = Annotated[int, Interval(ge=0, le=MAX_ITERATIONS)]
Choice = dict[str, Any]


class Plots(BaseModel):
    model_config = _STRICT
    gallery: bool | Literal["auto"]
    replay: Annotated[int, Interval(ge=0, le=200)]


class Tracking(BaseModel):
    model_config = _STRICT
    experiment: Annotated[str, BeforeValidator(str), Len(1, 200)]
    log_model: bool


class Settings(BaseModel):
    model_config = _STRICT
    data: Choice
    features: Choice
    transform: Choice
    model: Annotated[dict[str, Choice], Len(1)]
    task: Literal["pairs", "ovo", "ovr"]
    pair: Annotated[list[str], Len(1), _Texts] | None
    iterations: Annotated[list[_Count], Len(1), _Listed]
    epochs: _Count | None
    seed: Annotated[list[Annotated[int, Interval(ge=0, lt=2**32)]], Len(1), _Listed]
    repeats: Annotated[int, Interval(ge=1, le=100_000)]
    pick: Literal["mistake", "any", "cyclic"]
    init: Literal["zeros", "regression"]
    standardize: bool
    deskew: bool
    augment: Annotated[int, Interval(ge=0, le=50)]
    validation: Annotated[float, Interval(ge=0, lt=1)]
    train_size: Annotated[list[Annotated[int, Interval(ge=2)] | None], Len(1), _Listed]
    separability: bool
    published: dict[str, dict[Literal["E_in", "E_out"], float]]
    plots: Plots
    tracking: Tracking
    force: bool
    dry_run: bool

    @property
    def files(self) -> dict[str, Path]:
        """The data set's options that name a file of the user's."""
        options = _options(find("data", self.data["name"]).load).model_fields
        kinds = {key: (o.annotation, *get_args(o.annotation)) for key, o in options.items()}
        return {key: Path(v) for key, v in self.data.items() if v and Path in kinds.get(key, ())}


def check(raw: dict[str, Any], workspace: Workspace) -> Settings:
    """The settings of one job, or one message about the first that is wrong."""
    settings = _validate(Settings, raw, "")
    checked: dict[str, Any] = {"model": {}}
    for group, entry in (("data", "load"), ("features", "extract"), ("transform", "fit")):
        choice = getattr(settings, group)
        function = getattr(find(group, choice.get("name")), entry)
        checked[group] = {"name": choice["name"], **_call(function, options_of(choice), group)}
    for name, options in settings.model.items():
        module = find("model", name)
        function = getattr(module, "learn", None) or module.fit
        checked["model"][name] = _call(function, options, f"model.{name}")
    settings = settings.model_copy(update=checked)

    for key, file in settings.files.items():
        if not workspace.locate(file).is_file():
            raise PocketlineError(f"data.{key}={file}: there is no such file. Check the path.")
    if classes := getattr(find("data", settings.data["name"]), "CLASSES", None):
        resolve_pairs(settings.pair, list(classes))
    return settings


@cache
def _options(function: Callable[..., object]) -> type[BaseModel]:
    """A component's options are its keyword-only parameters, and their types say what is valid."""
    parameters = inspect.signature(function).parameters.values()
    fields: Any = {p.name: (p.annotation, ...) for p in parameters if p.kind is p.KEYWORD_ONLY}
    return create_model("Options", __config__=_STRICT, **fields)


def _call(function: Callable[..., object], given: Choice, prefix: str) -> Choice:
    return _validate(_options(function), given, f"{prefix}.").model_dump(mode="json")


def _validate(kind: type[BaseModel], given: Choice, prefix: str) -> Any:
    try:
        return kind.model_validate(given)
    except ValidationError as failure:
        error = failure.errors()[0]
    # The rest of the location names list positions and members of unions.
    parts = [str(part) for part in error["loc"]]
    key = prefix + ".".join(parts[: 2 if parts[0] in ("plots", "tracking") else 1])
    if error["type"] == "extra_forbidden":
        raise PocketlineError(f"There is no setting {key}. {suggest(parts[-1], kind.model_fields)}")
    if error["type"] == "missing" or error["input"] is None:
        raise PocketlineError(
            f"{key} needs a value. Add {key}=… to the command, or set it in conf/."
        )
    if error["type"] == "list_type":
        raise PocketlineError(f"{key} takes a list. Write {key}=[{error['input']}].")
    wanted = error["msg"].replace("Input should", "it should").replace("Value should", "it should")
    raise PocketlineError(f"{key}={error['input']} is not valid: {wanted}.")
