"""From Hydra's overrides to checked settings. `spec.py` defines the settings of one run."""
