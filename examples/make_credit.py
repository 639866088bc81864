"""Writes the two synthetic credit tables beside this file. No row describes a real person."""

import csv
from pathlib import Path

import numpy as np

ROWS = 400
HOUSING = {"mortgage": 0.0, "own": 0.6, "rent": -0.4}


def write_examples(folder: Path, seed: int = 0) -> None:
    """One linear score, with noise, gives both the approval and the credit line."""
    rng = np.random.default_rng(seed)
    age = rng.integers(21, 70, ROWS)
    salary = np.round(rng.lognormal(10.8, 0.35, ROWS), -2).astype(int)
    residence = np.round(rng.beta(1, 3, ROWS) * (age - 18), 1)
    job = np.round(rng.beta(1, 3, ROWS) * (age - 18), 1)
    debt = np.round(rng.gamma(2, 6000, ROWS), -1).astype(int)
    housing = rng.choice(list(HOUSING), ROWS)
    inputs = {
        "age": age,
        "salary": salary,
        "years_in_residence": residence,
        "years_in_job": job,
        "debt": debt,
        "housing": housing,
    }
    score = 0.01 * age + salary / 15_000 + 0.03 * residence + 0.08 * job - debt / 8000 - 3.1
    score += np.array([HOUSING[kind] for kind in housing])
    approved = np.where(score + rng.normal(0, 0.5, ROWS) > 0, "yes", "no")
    line = np.round(12_000 + 1500 * score + rng.normal(0, 600, ROWS), 2)
    for name, label, y in [("approval", "approved", approved), ("line", "credit_line", line)]:
        with (folder / f"synthetic_credit_{name}.csv").open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow([*inputs, label])
            writer.writerows(zip(*(c.tolist() for c in [*inputs.values(), y]), strict=True))


if __name__ == "__main__":
    write_examples(Path(__file__).parent)
