"""All that Pocketline uses of Hydra's internals. A new Hydra can break only this file.

The public Compose API cannot serve. It refuses to start inside a user's own `@hydra.main`, takes
only one folder of configs, and has no launchers, sweeper plugins, callbacks, `--help` or `--cfg`.
`@hydra.main` has those, but it takes over `sys.argv`, and runs the jobs of a sweep one by one.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import IConfigRepository
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.default_element import ResultDefault
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobRuntime
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from pipeline.config.chosen_models import keep_chosen_models

__all__ = [
    "ConfigLoader",
    "Hydra",
    "create_config_search_path",
    "get_args_parser",
    "own_global_state",
]


@contextmanager
def own_global_state() -> Iterator[None]:
    """Set Hydra's version base for the block, and leave its global state as it was found."""
    outer_config = HydraConfig.instance().cfg
    outer_job_name = JobRuntime().get("name")
    outer_version_base = version.getbase()
    try:
        version.setbase("1.3")
        yield
    finally:
        HydraConfig.instance().cfg = outer_config
        JobRuntime().set("name", outer_job_name)
        version.VersionBase.instance().version_base = outer_version_base


class ConfigLoader(ConfigLoaderImpl):
    """Hydra's loader, but a config that it composes has only the models that were chosen.

    Every config comes from here, those of a launcher's jobs and of `--cfg` too.
    """

    _models_in_chosen_files: set[str]
    """Those of the config that is being composed."""

    def load_configuration(
        self,
        config_name: str | None,
        overrides: list[str],
        run_mode: RunMode,
        from_shell: bool = True,
        validate_sweep_overrides: bool = True,
    ) -> DictConfig:
        """Return the composed config."""
        config = super().load_configuration(
            config_name, overrides, run_mode, from_shell, validate_sweep_overrides
        )
        if run_mode == RunMode.RUN and isinstance(config.get("model"), DictConfig):
            keep_chosen_models(config, overrides, self._models_in_chosen_files)
        return config

    def _compose_config_from_defaults_list(
        self, defaults: list[ResultDefault], repo: IConfigRepository
    ) -> DictConfig:
        """Merge the files as Hydra does, and note the models that those of conf/model have."""
        config = super()._compose_config_from_defaults_list(defaults, repo)
        self._models_in_chosen_files = set()
        for default in defaults:
            if str(default.config_path).startswith("model/"):
                file = self._load_single_config(default, repo).config
                self._models_in_chosen_files.update(OmegaConf.select(file, "model", default=[]))
        return config
