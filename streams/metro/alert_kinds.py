"""The alerts that taps can raise."""

from streams.domain.alerts.kinds import OD_SURGE, AlertKind, Wording

SURGE = AlertKind(
    "surge",
    Wording("Surge", "{observed} {measure} in {minutes} minutes against a usual {expected}, since {start}."),
    Wording("客流突增", "{start} 起，{minutes} 分钟{measure} {observed} 人次，常态为 {expected}。"),
    raised_when="A station's or the network's entries or exits are both unusual and large enough to "
    "matter. `[surges]` has the thresholds.",
    group="crowd",
    about="station",
)
PREDICTED_SURGE = AlertKind(
    "predicted_surge",
    Wording(
        "Surge ahead",
        "{observed} {measure} forecast in {minutes} minutes from {window_start}, against a usual {expected}.",
    ),
    Wording(
        "预计突增", "预计 {window_start} 起 {minutes} 分钟{measure} {observed} 人次，常态为 {expected}。"
    ),
    raised_when="The forecast shows a surge at a station within half an hour, as when a crowd is on its way.",
    group="crowd",
    about="station",
)
OVERLOAD = AlertKind(
    "overload",
    Wording(
        "Overload",
        "An estimated {observed} people in {minutes} minutes from {window_start}, against a capacity of {expected}.",
    ),
    Wording("超负荷", "估计 {window_start} 起 {minutes} 分钟 {observed} 人次，运能为 {expected}。"),
    raised_when="The estimated load of a station or a section is about to pass `loads.warn_at` of its "
    "capacity, in any 15 minutes up to an hour ahead. The estimate is first lowered by one standard error. By "
    "default it is `major` from a load of 1 and `critical` from 1.2.",
    group="crowd",
    about="station",
)
STRANDED = AlertKind(
    "stranded",
    Wording(
        "People stranded",
        "The closure leaves an estimated {observed} people with no path in {minutes} minutes from {window_start}.",
    ),
    Wording("乘客受阻", "区段封闭，估计 {window_start} 起 {minutes} 分钟内 {observed} 人次无路可达。"),
    raised_when="A closure of track leaves people with no path in the next hour. It is `major` from 500 people "
    "and `critical` from 5,000.",
    about="station",
    worse="more",
)
DROP = AlertKind(
    "drop",
    Wording(
        "Sudden drop", "{observed} {measure} in {minutes} minutes against a usual {expected}, since {start}."
    ),
    Wording("客流骤降", "{start} 起，{minutes} 分钟{measure} {observed} 人次，常态为 {expected}。"),
    raised_when="A station's or the network's flow falls suddenly while the gates still report.",
    group="absence",
    about="station",
    worse="lower",
)
FEED_GAP = AlertKind(
    "feed_gap",
    Wording("Feed gap", "No taps reported since {start}, when about {expected} were due."),
    Wording("数据中断", "{start} 起未收到刷卡数据，常态约 {expected} 条。"),
    raised_when="A station or the network reports nothing for `surges.gap_minutes`, in which 20 or more "
    "people were due (200, with no history). Declare a closure to end it.",
    group="absence",
    about="station",
    worse="later",
    means_no_data=True,
)
OFF_PLAN = AlertKind(
    "off_plan",
    Wording(
        "Off plan", "{observed} entries in {minutes} minutes against {expected} in the plan, since {start}."
    ),
    Wording("偏离时段计划", "{start} 起，{minutes} 分钟进站 {observed} 人次，计划为 {expected}。"),
    raised_when="A line or the network is busier than its operating period allows for: the last 15 minutes' "
    "entries belong to a higher level, and pass the like days' mean by 25 % and four standard deviations.",
    about="line",
)
UNPAIRED = AlertKind(
    "unpaired",
    Wording(
        "Loads unknown",
        "Only {observed} of the last hour's {expected} exits ended a trip, so loads are withheld and no overload can be raised.",
    ),
    Wording(
        "满载率未知",
        "近一小时 {expected} 次出站中仅 {observed} 次配对成功，暂停估计满载率，无法发出超负荷告警。",
    ),
    raised_when="Under 80 % of the last hour's exits ended a trip. Loads are then withheld, and no "
    "`overload` can be raised.",
    worse="later",
)

ALERT_KINDS = [SURGE, PREDICTED_SURGE, OD_SURGE, OVERLOAD, STRANDED, DROP, FEED_GAP, OFF_PLAN, UNPAIRED]
