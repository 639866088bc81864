"""`HydraSettings`: what the `hydra` node of a config says about how a command is to be run."""

from dataclasses import dataclass

from hydra.types import RunMode
from omegaconf import DictConfig


@dataclass(frozen=True)
class HydraSettings:
    """The `hydra` node of a composed config."""

    node: DictConfig

    @property
    def needs_hydra_to_run_jobs(self) -> bool:
        """Whether Hydra must run each job itself. Otherwise all run together, and share work."""
        job = self.node.job
        acts_on_each_job = [self.node.callbacks, self.node.output_subdir, job.chdir, job.env_set]
        return self.has_launcher_plugin or self.has_sweeper_plugin or any(acts_on_each_job)

    @property
    def has_launcher_plugin(self) -> bool:
        return "BasicLauncher" not in self.node.launcher._target_

    @property
    def has_sweeper_plugin(self) -> bool:
        return "BasicSweeper" not in self.node.sweeper._target_

    @property
    def is_multirun(self) -> bool:
        """Whether `hydra.mode` stands in for -m."""
        return bool(self.node.mode == RunMode.MULTIRUN)

    @property
    def preset_sweep(self) -> dict[str, str]:
        """The values that `hydra.sweeper.params` gives each key, such as `1,2`."""
        params = self.node.sweeper.get("params") or {}
        return {str(key): str(values) for key, values in params.items()}
