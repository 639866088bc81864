"""From a choice in conf/, such as `model=pocket`, to its code with its options set."""
