"""One way to train: settings that have met their data, and hold only what has an effect."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from pipeline.code.codebase import LateImport
from pipeline.code.files import Code
from pipeline.config.job import MAX_ITERATIONS
from pipeline.config.settings import Settings
from pipeline.engine.context import Context
from pipeline.engine.source import Source, splits_for
from pipeline.errors import PocketlineError
from pipeline.learners.budget import Budget
from pipeline.learners.contract import Linear, Nonlinear
from pipeline.storage import digests, versions
from pipeline.tasks.pairs import Pair
from pipeline.tasks.sample import Sampling


@dataclass(frozen=True, eq=False)
class Candidate:
    settings: Settings
    source: Source
    pair: Pair | None
    context: Context
    returned: list[str]
    """Digests of what the user's features and transform functions return."""

    @classmethod
    def of(
        cls, asked: Settings, source: Source, pair: Pair | None, context: Context
    ) -> "Candidate":
        """Settings that can change nothing become None, so that their runs are one run."""
        learner, unused = asked.model.part, []
        if not (learner.uses_seed or _rows_vary(asked) or asked.folds not in (0, "loo")):
            asked, unused = replace(asked, repeats=1), ["seed"]
        if asked.epochs is not None or not learner.iterative:
            unused.append("iterations")
        if not learner.iterative:
            unused.append("epochs")
        if not source.data.schema.side:
            unused += ["deskew", "augment"]
        settings = replace(asked, **dict.fromkeys(unused))  # type: ignore[arg-type]
        return cls(settings, source, pair, context, source.returned_digests(asked))

    @property
    def learner(self) -> Linear | Nonlinear:
        return self.settings.model.part

    @property
    def subject(self) -> str:
        s = self.settings
        return (s.pair or s.data.name) if s.task == "pairs" else s.task

    @property
    def name(self) -> str:
        return f"{self.subject} {self.settings.model.name}"

    @property
    def classes(self) -> list[str]:
        everything = self.source.data.schema.classes
        return self.pair.names(everything) if self.pair else everything

    @property
    def budget(self) -> Budget:
        s = self.settings
        if s.epochs is None:
            return Budget(s.iterations or 0, in_epochs=False)
        # A learner that looks at every point in each iteration makes an epoch of each.
        return Budget(s.epochs, in_epochs=not self.learner.full_batch)

    @property
    def available(self) -> int:
        sizes, pair = self.source.class_sizes, self.pair
        two = pair and pair.second is not None and sizes[pair.first] + sizes[pair.second]
        return two or sum(sizes)

    @property
    def rows(self) -> int:
        return (self.settings.train_size or self.available) * self.source.copies

    @property
    def width(self) -> int:
        return self.settings.transform.part.width(self.source.width)

    @property
    def is_light(self) -> bool:
        """Whether it is better run beside others than spread over the cores itself."""
        small = self.settings.task == "pairs" and self.rows * self.width < 2**25
        return small and isinstance(self.learner, Linear)

    @cached_property
    def rows_key(self) -> tuple:
        """Equal for candidates that train on the same prepared rows, given the same seed."""
        s = self.settings
        same = self.source, self.pair, s.task, s.train_size, s.standardize, s.transform.digest
        return *same, s.data_follows_seed and (s.data.digest, s.seed)

    def sampling(self) -> Sampling:
        s = self.settings
        return Sampling(
            splits=partial(splits_for, s, self.source, self.context),
            held_out=self.source.extraction.held_out,
            copies=self.source.copies,
            pair=self.pair,
            classes=tuple(self.classes),
            voting="ovr" if s.task == "ovr" else "ovo",
            size=s.train_size,
            gaps=self.source.data.schema.allows_gaps,
            standardize=s.standardize,
            transform=s.transform.part,
            varies=_rows_vary(s),
        )

    @cached_property
    def code(self) -> dict[str, Code]:
        """The code that its digest covers."""
        return self._code_now()

    def require_all_code_counted(self) -> None:
        """Raise `LateImport` if the work has used a file of the user's that `digest` left out."""
        counted = {file for code in self.code.values() for file in code.files}
        for code in self._code_now().values():
            for file in code.files:
                if file not in counted:
                    raise LateImport(file.name)

    def _code_now(self) -> dict[str, Code]:
        """By what it is the code of. Stored rows speak for themselves, whatever code made them."""
        s = self.settings
        parts = {"features": s.features.code, "transform": s.transform.code, "model": s.model.code}
        parts |= {"data": s.data.code} if s.data_follows_seed and s.repeats > 1 else {}
        parts |= {f"metrics.{name}": metric.code for name, metric in s.metrics.items()}
        return {"the core": self.context.core} | parts

    @cached_property
    def versions(self) -> dict[str, str]:
        libraries = {name for code in self.code.values() for name in code.libraries}
        device = self.learner.device()
        found = versions.environment(libraries - self.context.core.libraries)
        return found | ({"device": device} if device else {})

    @cached_property
    def digest(self) -> str:
        """All that its numbers depend on."""
        s = self.settings
        parts = [part.digest for part in s.parts]
        code = {key: code.digest for key, code in self.code.items()}
        data = self.source.data.digest, self.source.data.schema.reading
        return digests.of(s.flat, data, parts, code, self.returned, self.learner.device())

    def check(self) -> None:
        """Refuse, before any training, what cannot work or is past a limit."""
        s, schema, learner = self.settings, self.source.data.schema, self.learner
        rivals = " or ".join(schema.reading.get("rivals", []))
        other = (
            f" If it is not what you want to predict, add {rivals}. Otherwise:" if rivals else ""
        )
        if not schema.classes and not learner.fits_real_targets:
            raise PocketlineError(
                f"The target {schema.label!r} is a real number, and model={s.model.name} needs "
                f"classes.{other} Use model=regression; or, if its values are labels, "
                "data.target=classes."
            )
        if schema.classes and not learner.fits_classes:
            raise PocketlineError(
                f"model={s.model.name} fits real numbers, and {schema.label!r} holds classes."
                f"{other} Use a classifier, or data.target=real."
            )
        pixels = schema.side and s.features.name == "raw" and s.transform.name == "none"
        if learner.needs_pixels and (not pixels or s.standardize):
            raise PocketlineError(
                f"model={s.model.name} reads the images themselves. "
                "Use it on images, with features=raw transform=none standardize=false."
            )
        if not len(self.classes) <= (s.train_size or self.available) <= self.available:
            raise PocketlineError(
                f"{self.name} has {self.available:,} training rows in {len(self.classes)} classes, "
                "and needs a row of each. Choose a train_size between these numbers, or more data."
            )
        iterations = self.budget.iterations_for(self.rows)
        if isinstance(learner, Linear) and iterations > MAX_ITERATIONS:
            raise PocketlineError(
                f"{self.name} would take {iterations:,} iterations, and the limit is "
                f"{MAX_ITERATIONS:,} iterations. Lower epochs or train_size."
            )
        if s.seeds[-1] >= 2**32:
            raise PocketlineError(f"The seeds must stay below {2**32:,}. Lower seed or repeats.")
        learner.check(features=self.width, rows=self.rows)


def _rows_vary(settings: Settings) -> bool:
    drawn = settings.train_size is not None or settings.data_follows_seed
    return drawn or settings.transform.part.random
