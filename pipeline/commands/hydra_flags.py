"""Hydra's part of the command line: the overrides, -m, and flags such as --cfg and --help."""

import sys
from argparse import Namespace
from pathlib import Path

from pipeline.config.composing import ConfigLocation, composer
from pipeline.config.hydra_internals import get_args_parser
from pipeline.config.overlay import PRIMARY
from pipeline.errors import PocketlineError
from pipeline.storage.workspace import Workspace


class HydraFlags:
    """The arguments, as Hydra's own parser reads them."""

    def __init__(self, arguments: list[str]) -> None:
        self._parser = get_args_parser()
        self._parser.prog = "pocketline"
        self._parser.usage = "pocketline [KEY=VALUE ...]; see pocketline --help"
        self._given = self._parser.parse_intermixed_args(arguments)
        if self._given.experimental_rerun:
            raise PocketlineError("Pocketline loads no pickle. A run's `command` tag repeats it.")
        self.overrides: list[str] = list(self._given.overrides)
        self.multirun: bool = self._given.multirun
        self.location = _location(self._given)

    @property
    def asks_for_information(self) -> bool:
        """Whether a flag asks for something to be shown, in place of a run."""
        given = self._given
        return any([given.help, given.hydra_help, given.cfg, given.info, given.shell_completion])

    def show_information(self, overrides: list[str], usage: str) -> None:
        """Have Hydra print what was asked for. `usage` is Pocketline's own part of --help."""
        given = self._given
        with composer(*self.location) as conf:
            overrides = conf.completed(overrides)
            if given.help:
                sys.stdout.write(f"{usage}\n")
                conf.hydra.app_help(PRIMARY, self._parser, given)
            elif given.hydra_help:
                conf.hydra.hydra_help(PRIMARY, self._parser, given)
            elif given.cfg:
                conf.hydra.show_cfg(PRIMARY, overrides, given.cfg, given.package, given.resolve)
            elif given.info:
                conf.hydra.show_info(given.info, PRIMARY, overrides)
            else:
                conf.hydra.shell_completion(PRIMARY, overrides)


def _location(given: Namespace) -> ConfigLocation:
    """Return where the settings are, and refuse a path that was typed and does not exist."""
    location = ConfigLocation(Workspace.here().conf)
    if given.config_path:
        location = location._replace(folder=_existing(Path(given.config_path)))
    if given.config_dir:
        location = location._replace(extra_folder=_existing(Path(given.config_dir)))
    if given.config_name:
        location = location._replace(name=given.config_name)
        _existing(location.primary_file)
    return location


def _existing(path: Path) -> Path:
    if not path.exists():
        raise PocketlineError(f"There is no {path.absolute()}. Check the path.")
    return path.absolute()
