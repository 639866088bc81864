"""Each setup against a baseline, on the pairs that both have."""

from dataclasses import dataclass, replace
from statistics import mean

import numpy as np

from pipeline.analysis import paired
from pipeline.analysis.setups import Group, Setup
from pipeline.errors import PocketlineError, suggest
from pipeline.storage.folders import Arrays


@dataclass(frozen=True)
class Test:
    low: float
    high: float
    p_alone: float
    p: float
    """With Holm's correction for the other tests of the leaderboard."""


@dataclass(frozen=True)
class Standing:
    setup: Setup
    pairs: list[str]
    errors: dict[str, float]
    """The means over those pairs of E_cv, E_val, E_in and E_out, as far as it has them."""
    difference: float | None = None
    """Its E_out less the baseline's."""
    wins: int = 0
    losses: int = 0
    counted: str = ""
    """What the wins and losses are counts of."""
    test: Test | None = None
    untested: str = ""
    """Why there is no test."""
    one_seed: bool = False
    """Whether it or the baseline is random and was tried once, so that no test counts its luck."""
    trivial: tuple[str, ...] = ()
    """The pairs on which it does no better than always answering the commonest class."""

    @property
    def verdict(self) -> str:
        if self.test is None:
            return self.untested
        if self.test.p >= paired.LEVEL:
            return "cannot tell apart"
        side = "better" if (self.difference or 0) < 0 else "worse"
        return f"{side} with this seed" if self.one_seed else side


@dataclass(frozen=True)
class Leaderboard:
    group: Group
    baseline: Setup
    standings: list[Standing]


def leaderboards(groups: list[Group], baseline: str | None = None) -> list[Leaderboard]:
    """One for each group. `baseline` is a model's name or a row's label; Pocket by default."""
    labels = [name for g in groups for s in g.setups for name in (s.model, s.label)]
    if baseline is not None and baseline not in labels:
        remedy = suggest(baseline, dict.fromkeys(labels))
        raise PocketlineError(f"No run that matches has the model {baseline!r}. {remedy}")
    return [leaderboard(group, _baseline(group, baseline or "pocket")) for group in groups]


def leaderboard(group: Group, baseline: Setup) -> Leaderboard:
    standings = [_standing(setup, baseline, group) for setup in group.setups]
    adjusted = iter(paired.holm([s.test.p_alone for s in standings if s.test]))
    standings = [
        replace(s, test=replace(s.test, p=next(adjusted))) if s.test else s for s in standings
    ]

    # The settings of one model are never ranked by their test error.
    standings.sort(key=lambda s: (-len(s.pairs), _held_out(s.errors)))
    by_held_out = all(_held_out(s.errors) < np.inf for s in standings)
    firsts = {(len(s.pairs), s.setup.model): s for s in reversed(standings)}

    def rank(standing: Standing) -> tuple[int, float, str]:
        first = firsts[len(standing.pairs), standing.setup.model]
        error = _held_out(first.errors) if by_held_out else first.difference or 0
        return -len(first.pairs), error, first.setup.model

    return Leaderboard(group, baseline, sorted(standings, key=rank))


def _held_out(errors: dict[str, float]) -> float:
    return errors.get("E_cv", errors.get("E_val", np.inf))


def _baseline(group: Group, name: str) -> Setup:
    """Of several, the one with most pairs, then the least held-out error, then the newest."""
    named = [s for s in group.setups if name == s.label] or [
        s for s in group.setups if name == s.model
    ]

    def merit(setup: Setup) -> tuple[int, float, int]:
        asked = max(run.asked for run in setup.runs)
        return -len(setup.by_pair), _held_out(_errors(setup, list(setup.by_pair))), -asked

    return min(named or group.setups, key=merit)


def _errors(setup: Setup, pairs: list[str]) -> dict[str, float]:
    values = {key: setup.values(key) for key in ("E_cv", "E_val", "E_in", "E_out")}
    return {key: mean(v[p] for p in pairs) for key, v in values.items() if v.keys() >= set(pairs)}


def _standing(setup: Setup, baseline: Setup, group: Group) -> Standing:
    shared = sorted(setup.by_pair.keys() & baseline.by_pair.keys())
    pairs = shared or sorted(setup.by_pair)
    own = Standing(setup, pairs, _errors(setup, pairs), trivial=_trivial(setup, pairs, group))
    if setup is baseline:
        return replace(own, difference=0.0, untested="baseline")
    if not shared:
        return replace(own, untested="no pair in common")
    ours, theirs = setup.values(), baseline.values()
    gaps, counted = np.array([ours[pair] - theirs[pair] for pair in pairs]), "pairs"
    one_seed = setup.is_one_seed or baseline.is_one_seed
    own = replace(own, difference=float(gaps.mean()), one_seed=one_seed)
    test, untested = None, ""
    a, b = setup.seed_means(pairs), baseline.seed_means(pairs)
    by_seed = np.array([a[seed] - b[seed] for seed in sorted(a.keys() & b.keys())])
    data = {run.tags.get("data_digest") for run in (*setup.runs, *baseline.runs)}
    if group.redrawn and len(by_seed) != 1:
        if not len(by_seed):
            return replace(own, difference=None, untested="no seed in common")
        own, gaps, counted = replace(own, difference=float(by_seed.mean())), by_seed, "seeds"
        if setup.runs[0].tags.get("data_by_seed", "").startswith("split"):
            untested = "no test: the splits overlap"
        else:
            test = _test(by_seed / len(by_seed), np.abs(by_seed).mean() / len(by_seed))
    elif group.redrawn and len(data) + len(a) + len(b) > 3:
        untested = "no test: one seed in common"
    elif setup.answers is None or baseline.answers is None:
        untested = "no test: no answers kept"
    else:
        each = [(setup.answers[p], baseline.answers[p]) for p in pairs]
        shares = row_shares(
            [(ours[0]["row"], _loss(ours) - _loss(theirs)) for ours, theirs in each]
        )
        step = mean(1 / len(ours[0]["row"]) for ours, _ in each) / len(pairs) if group.rates else 0
        test = _test(shares, step, paired.luck_of_seeds(a, b))
        gaps, counted = (gaps, counted) if len(pairs) > 1 else (shares, "rows")
    wins, losses = int((gaps < -1e-12).sum()), int((gaps > 1e-12).sum())
    return replace(own, wins=wins, losses=losses, counted=counted, test=test, untested=untested)


def by_pair(setup: Setup, baseline: Setup, pairs: list[str]) -> dict[str, float]:
    """Each pair's own p, corrected for the number of pairs. Empty if a run kept no answers."""
    ours, theirs = setup.answers, baseline.answers
    if ours is None or theirs is None:
        return {}
    gaps = [_loss(ours[pair]) - _loss(theirs[pair]) for pair in pairs]
    luck = [paired.luck_of_seeds(setup.seed_means([p]), baseline.seed_means([p])) for p in pairs]
    ps = [paired.p_value(gap / len(gap), each) for gap, each in zip(gaps, luck, strict=True)]
    return dict(zip(pairs, paired.holm(ps), strict=True))


def row_shares(pairs: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Each test row's share of a mean over pairs, from each pair's rows and differences in loss."""
    _, unit = np.unique(np.concatenate([rows for rows, _ in pairs]), return_inverse=True)
    return np.bincount(unit, np.concatenate([gap / len(gap) for _, gap in pairs])) / len(pairs)


def _test(shares: np.ndarray, step: float, luck: paired.Luck | None = None) -> Test:
    p = paired.p_value(shares, luck)
    return Test(*paired.interval(shares, step, luck), p, p)


def _loss(runs: list[Arrays]) -> np.ndarray:
    return np.mean([answers["loss"] for answers in runs], axis=0)


def _trivial(setup: Setup, pairs: list[str], group: Group) -> tuple[str, ...]:
    def is_trivial(runs: list[Arrays]) -> bool:
        gap = _loss(runs) - (runs[0]["label"] != runs[0]["commonest"])
        return gap.sum() >= 0 or paired.p_value(gap) >= paired.LEVEL

    kept = setup.answers if group.rates else None
    return tuple(p for p in pairs if kept and is_trivial(kept[p][: 1 if group.redrawn else None]))
