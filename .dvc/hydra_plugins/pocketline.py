"""Lets `dvc exp run` lay this project's conf/ over Pocketline's own."""

from pipeline.config.overlay import ForDVC

__all__ = ["ForDVC"]
