"""A condition and some options to matched pairs."""

from wsearch.common.arrays import Ints
from wsearch.common.errors import InputError
from wsearch.common.names import Names, as_list
from wsearch.common.option_types import Where
from wsearch.jobs.comparison import count_in, radius_in
from wsearch.jobs.groups import Distinct
from wsearch.jobs.match.design import Design
from wsearch.jobs.match.outcome import outcome_values
from wsearch.jobs.match.pairs import Pairs
from wsearch.jobs.match.pool import Pool
from wsearch.jobs.match.result import Matched
from wsearch.jobs.options import MatchOptions, Progress
from wsearch.rows.local import LocalRows
lazy from wsearch.jobs.match.greedy import greedy
lazy from wsearch.jobs.match.optimal import optimal
lazy from wsearch.jobs.match.propensity import with_caliper
lazy from wsearch.jobs.match.replacement import with_ties

_METHODS = Names(["optimal", "greedy"])


def match(
    rows: LocalRows, condition: Where, options: MatchOptions, progress: Progress | None
) -> Matched:
    method = _METHODS.find(options.get("method") or "optimal", "method", noun="method")
    k, is_shared = count_in(options, "k", 1), bool(options.get("replace"))
    design = Design.of(rows, condition, options)
    outcomes = as_list(options.get("effect"))
    for outcome in outcomes:
        outcome_values(rows, outcome)  # Refuses one that has no mean before the long work
    cases, controls = map(design.comparison.comparable, (design.cases, design.controls))
    if not (len(cases) and len(controls)):
        side = "control" if len(cases) else "case"
        raise InputError(f"Every {side} is blank in all the features that are compared.")
    pool, types = _pool(design, cases, controls, options)
    n_each = min(k, len(controls))

    def report(n_done: int) -> None:
        if progress:
            progress(n_done, len(cases))

    if is_shared:
        pairs = Pairs.shared(with_ties(pool, types.sizes, n_each, report), types, n_each)
    elif method == "greedy":
        pairs = Pairs.dealt(greedy(pool, types, n_each, report), types, n_each, in_turns=False)
    else:
        pairs = Pairs.dealt(
            optimal(pool, types.sizes, n_each, report), types, n_each, in_turns=True
        )
    report(len(cases))
    pairs = pairs._replace(cases=cases[pairs.cases], controls=controls[pairs.controls])
    return Matched(design, pairs, outcomes, k, is_shared=is_shared)


def _pool(
    design: Design, cases: Ints, controls: Ints, options: MatchOptions
) -> tuple[Pool, Distinct]:
    comparison = design.comparison
    rules, points = comparison.with_rules(cases, controls, options)
    if (caliper := options.get("propensity")) is not None:
        rules, points = with_caliper(rules, comparison.points(cases), points, caliper)
    batch = comparison.queries(cases)._replace(rules=rules, radius=radius_in(options))
    types = Distinct.of(batch.queries, rules)
    return Pool(batch.take(types.firsts), points, comparison.engine), types
