"""From Hydra's overrides to checked settings, and from a component's name to its code."""
