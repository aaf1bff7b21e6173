"""What a kind of alert declares, and the kinds that belong to no one stream."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from streams.domain.alerts.finding import Finding
from streams.domain.outputs.records.alerts import Alert


class Wording(NamedTuple):
    """A kind of alert in one language. See `explanation` for the fields that a sentence may name."""

    title: str
    sentence: str
    sentence_for_queries: str = ""  # if another is needed where the alert has a travel date


@dataclass(frozen=True, eq=False)
class AlertKind:
    """Everything that the tracker, the board and the chat groups need to know about one kind of alert.

    Alerts of one `group` may join one incident. Those of the group `service` cannot be silenced.
    """

    name: str
    en: Wording
    zh: Wording
    raised_when: str = ""  # for the reference
    group: Literal["crowd", "absence", "hot date", "service"] | None = None
    about: Literal["station", "od", "line"] | None = None  # what its subject is
    # Which of its findings an open alert reports: by their rate, their total (`more`) or their time.
    worse: Literal["higher", "lower", "more", "later"] = "higher"
    means_no_data: bool = False  # then a crowd at its station is not taken to have gone
    action: str | None = None  # unless the settings give one
    # `detect(aggregates, closed)` runs after each closed minute. None if the aggregator finds this kind itself.
    detect: Callable[[Any, int], Iterable[Finding]] | None = None

    def is_crowd(self, alert: Alert) -> bool:
        """Whether the alert is about people in the network now, rather than their queries."""
        return self.group == "crowd" and alert.travel_date is None


OD_SURGE = AlertKind(
    "od_surge",
    Wording(
        "OD surge",
        "About {observed} trips in {minutes} minutes against a usual {expected}, since {start}.",
        "{observed} people began asking in {minutes} minutes against a usual {expected}, since {start}; most for {travel_date}.",
    ),
    Wording(
        "OD 突增",
        "{start} 起，{minutes} 分钟约 {observed} 人次，常态为 {expected}。",
        "{start} 起，{minutes} 分钟新增 {observed} 人查询，常态为 {expected}，以 {travel_date} 为主。",
    ),
    raised_when="One OD's estimated trips are far above usual. Or, in ticket queries, 3 times the "
    "expected people and `queries.surge_clients` more begin asking for it in 5 minutes.",
    group="crowd",
    about="od",
)
REJECT_FLOOD = AlertKind(
    "reject_flood",
    Wording(
        "Many rejects",
        "{observed} events rejected in {minutes} minutes, since {start}. The commonest reason:",
    ),
    Wording("大量拒收", "{start} 起，{minutes} 分钟拒收 {observed} 条数据。主要原因："),
    raised_when="In 5 minutes, at least 100 events and 5 % of those read were rejected.",
    group="service",
)
DATA_LOSS = AlertKind(
    "data_loss",
    Wording(
        "Data lost",
        "The input has lost {observed} records or more, so counts may be too low. Delete the Redis key {subject}:lost to clear this.",
    ),
    Wording(
        "数据丢失", "输入数据至少丢失 {observed} 条记录，计数可能偏低。删除 Redis 键 {subject}:lost 可解除。"
    ),
    raised_when="Input records were deleted unread, or lost. It stays open until you delete the Redis "
    "key `STREAM:lost`.",
    group="service",
)
STALLED = AlertKind(
    "stalled",
    Wording("Stalled", "No results have been committed for {observed} min."),
    Wording("处理停滞", "已有 {observed} 分钟没有提交结果。"),
    raised_when="No results of an input have been committed for a minute.",
    group="service",
)
LAGGING = AlertKind(
    "lagging",
    Wording("Falling behind", "Results are {observed} minutes behind the clock."),
    Wording("处理滞后", "结果落后当前时间 {observed} 分钟。"),
    raised_when="A feed that was live is 5 minutes behind the clock, or its events come that late.",
    group="service",
)
PARTITION_BEHIND = AlertKind(
    "partition_behind",
    Wording(
        "Partition behind",
        "Its events are {observed} minutes older than the other partitions'. Minutes close without them, and are too low until they come.",
    ),
    Wording("分区滞后", "该分区的数据比其他分区晚 {observed} 分钟。各分钟照常结算，数据到达前计数偏低。"),
    raised_when="One input partition's events are 15 minutes older than the rest. The subject is "
    "`TOPIC/PARTITION`.",
    group="service",
)
MODEL_FALLBACK = AlertKind(
    "model_fallback",
    Wording("Model set aside", "The model did worse than the like-day average, which serves until a refit."),
    Wording("模型停用", "模型误差高于同类日均值，重新训练前改用后者。"),
    raised_when="The flow model has done worse than the like-day average, and has been set aside.",
    group="service",
)
REFIT_FAILED = AlertKind(
    "refit_failed",
    Wording("Refit failed", "The last refit failed. The model before it serves on."),
    Wording("训练失败", "最近一次训练失败，继续使用此前的模型。"),
    raised_when="A refit crashed, or gave NaN.",
    group="service",
)
DELIVERY_FAILING = AlertKind(
    "delivery_failing",
    Wording("Delivery failing", "Alerts have not reached this target since {start}. Waiting: {observed}."),
    Wording("通知失败", "{start} 起告警未能送达，{observed} 条待发送。"),
    raised_when="A target has refused alerts for 2 minutes.",
    group="service",
)
SERVICE_ALERTS = (
    DATA_LOSS,
    DELIVERY_FAILING,
    LAGGING,
    MODEL_FALLBACK,
    PARTITION_BEHIND,
    REFIT_FAILED,
    REJECT_FLOOD,
    STALLED,
)
