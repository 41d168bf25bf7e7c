"""Ranks a benchmark's systems by each method's verdicts, and by the labels."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any

import numpy as np

from judgehouse.flows.arrays import positions
from judgehouse.flows.build.conditions import Condition
from judgehouse.flows.build.methods import Scored
from judgehouse.flows.build.scratch import ScratchDatabase
from judgehouse.heads.evidence import Floats, Integers
from judgehouse.heads.rankings import Games, JudgedGames, Standing
from judgehouse.heads.targets import Target

_STYLE = ("length_lead", "header_lead", "list_lead", "bold_lead")
_RANKED_KINDS = ("protocol", "baseline", "pool", "head")
_THREADS = 2
"""Each holds its own copies of a benchmark's games, so more would cost memory."""
_FEWEST_FOR_THREADS = 5000

_ITEMS = """
    select part, inputs.* exclude (benchmark) replace (coalesce(system_b, '') as system_b)
    from int_ranking_inputs as inputs join parts using (benchmark) where is_first and not is_old order by part, item_key
"""
_BASELINES = """
    select part, item_key, method, (1 + score) / 2 as probability
    from int_trivial_predictions join int_ranking_inputs using (item_key) join parts using (benchmark)
    where is_first and not is_old and method != 'shorter'
"""


class Ranker:
    def __init__(self, scratch: ScratchDatabase, benchmark: str, has_arena_weighting: bool) -> None:
        self._scratch, self._benchmark, self._has_arena_weighting = scratch, benchmark, has_arena_weighting
        self._items = items = scratch.columns(_ITEMS, benchmark)
        self._systems = sorted({*items["system_a"], *items["system_b"]} - {""})
        numbers = {name: number for number, name in enumerate(self._systems)}
        a, b = (np.array([numbers.get(n, -1) for n in items[side]], dtype=int) for side in ("system_a", "system_b"))
        self._games = Games(
            a,
            b if items["is_pair"].all() else None,
            items["prompt_key"],
            np.column_stack([items[name] for name in _STYLE]),
            np.where(items["is_random_label"], items["outcome"], np.nan),
            np.column_stack([items["has_a_failed"], items["has_b_failed"]]).astype(bool),
        )
        self._judged: tuple[bytes, JudgedGames] | None = None

    def by_labels(self) -> None:
        outcome = self._items["outcome"]
        self._write("labels", "labels", "labels", self._rank(outcome, np.ones(len(outcome)), None))

    def by_baselines(self, judges: Iterable[str]) -> None:
        # Nobody wants to know which of a and b is longer before a judge has seen them.
        judges = [judge for judge in judges if judge != "none" or self._items["is_named"].any()]
        baselines, ranked = self._scratch.columns(_BASELINES, self._benchmark), {}
        for method in sorted(set(baselines["method"])):
            rows = baselines["method"] == method
            probability = self._canonical(self._rows(baselines["item_key"][rows]), baselines["probability"][rows])
            ranked[method] = self._rank(probability, np.ones(len(probability)), None)
            if method == "longer" and (self._items["has_a_failed"] | self._items["has_b_failed"]).any():
                # A failure is a loss by either rule.
                ranked["shorter"] = self._rank(1 - probability, np.ones(len(probability)), None)
        ranked.setdefault("shorter", [standing.opposite() for standing in ranked.get("longer", ())])
        for judge, (method, standings) in product(judges, ranked.items()):
            self._write(judge, "baseline", method, standings)

    def by_condition(self, condition: Condition, target: Target, methods: list[Scored]) -> None:
        if not self._systems:
            return
        rows, ones = self._rows(condition.keys), np.ones(len(condition.keys))
        rows[~np.append(condition.is_typical(target), False)[rows]] = -1
        protocols = () if condition.reward_models else self._protocols(condition)
        methods = [m for m in methods if m.predictions.covered.any() or not condition.reward_models]
        stopped = next((m.predictions.probability for m in methods if m.name == "baer_stopped"), None)

        def standings(name: str, shares: Floats, weights: Floats, chances: Floats | None = None) -> list[Standing]:
            probability = self._canonical(rows, shares)
            steady = None if stopped is not None else probability if chances is None else self._canonical(rows, chances)
            if stopped is not None and name == "baer":
                steady = self._canonical(rows, stopped)
            return self._rank(probability, _placed(rows, weights), steady)

        scored = [(m.kind, m.name, m.predictions.grade, ones, m.predictions.probability) for m in methods]
        ranked: list[Any] = [m for m in (*scored, *protocols) if m[0] in _RANKED_KINDS]
        with ThreadPoolExecutor(_THREADS) as pool:
            each = pool.map if len(rows) >= _FEWEST_FOR_THREADS else map
            for (kind, name, *_), result in zip(ranked, each(lambda m: standings(*m[1:]), ranked), strict=True):
                self._write(condition.judge, kind, name, result)

    def _rank(self, probability: Floats, weight: Floats, steady: Floats | None) -> list[Standing]:
        """Most methods judge the same items as the one before."""
        has_verdict, last = ~np.isnan(probability), self._judged
        if not last or last[0] != has_verdict.tobytes():
            last = self._judged = has_verdict.tobytes(), JudgedGames(self._games, has_verdict)
        return last[1].rank(probability, weight, steady)

    def _protocols(self, condition: Condition) -> Iterator[tuple[str, str, Floats, Floats]]:
        """A protocol's win rate is the mean over its judgments, so an item weighs as many as it has."""
        evidence, tallies = condition.evidence, condition.tallies
        for index, expert in enumerate(() if evidence.pooling.is_panel else evidence.experts):
            probability, weight = evidence.probability[:, index], tallies["verdicts"][:, index]
            if self._has_arena_weighting:
                wins, games = tallies["arena_wins"][:, index], tallies["arena_games"][:, index]
                has_steps = ~np.isnan(games)
                probability, weight = (
                    np.where(has_steps, wins / games, probability),
                    np.where(has_steps, games, weight),
                )
            yield "protocol", expert.protocol, probability, weight

    def _rows(self, keys: Integers) -> Integers:
        """Return where in `keys` each ranked item stands, or -1."""
        ranked_keys = self._items["item_key"]
        rows, is_there = np.full(len(ranked_keys), -1), np.isin(ranked_keys, keys)
        rows[is_there] = positions(keys, ranked_keys[is_there])
        return rows

    def _canonical(self, rows: Integers, probability: Floats) -> Floats:
        placed = _placed(rows, probability)
        return np.where(self._items["sign"] == 1, placed, 1 - placed)

    def _write(self, judge: str, kind: str, method: str, standings: Iterable[Standing]) -> None:
        names = {"benchmark": self._benchmark, "judge": judge, "kind": kind, "method": method}
        rows = [standing._asdict() | {"system": self._systems[standing.system]} for standing in standings]
        self._scratch.add_rows("rankings", rows, **names)


def _placed(rows: Integers, values: Floats) -> Floats:
    return np.append(values, np.nan)[rows]
