"""The period in force on each line, with the headway that its trains need now."""

from collections.abc import Sequence

from models.network.network import Network
from streams.core.config.periods import Headways
from streams.domain.outputs.records.periods import PeriodChange, Plan
from streams.engine import codec
from streams.engine.state_store import StateStore
from streams.metro.frame import PeriodNow, Section
from streams.metro.periods.headways import limits_of
from streams.metro.periods.tracker import NOW_KEY, PLANS_KEY


def current_periods(
    state: StateStore, sections: Sequence[Section], network: Network | None, rule: Headways
) -> list[PeriodNow]:
    """Where `sections` have a load, the headway is the one that keeps the fullest to the target load factor."""
    capacities = dict(zip(network.lines, network.train_capacity.tolist(), strict=True)) if network else {}
    needs = [(one.line, (one.flow or 0) / capacities[one.line]) for one in sections if one.load is not None]
    periods = []
    for place in state.field_names(NOW_KEY):
        now = codec.decode(state.get_field(NOW_KEY, place), PeriodChange)
        plan = state.get_field(PLANS_KEY, f"{place}:{now.day_type}")
        if plan and now.end and now.level:
            levels = max(period.level for period in codec.decode(plan, Plan).periods)
            start, end = now.start[11:16], now.end[11:16]  # HH:MM
            trainloads = [need for line, need in needs if now.scope == "network" or line == now.subject]
            needed_s = trainloads and limits_of(rule).headway_s(max(trainloads) / rule.target_load_factor)
            periods.append(
                PeriodNow(
                    now.subject, start, end, now.level, levels, needed_s or now.headway_s, now.headway_s
                )
            )
    return periods
