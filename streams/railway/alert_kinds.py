"""The alerts that ticket queries can raise."""

from streams.domain.alerts.kinds import OD_SURGE, AlertKind, Wording

OD_HOT = AlertKind(
    "od_hot",
    Wording("Hot date", "Heading for {observed} queries for {travel_date}, against a usual {expected}."),
    Wording("热门日期", "{travel_date} 的查询量预计达 {observed} 次，常态为 {expected}。"),
    raised_when="An OD and travel date is likely to end above `queries.hot_ratio` times its usual "
    "clicks, at two checks in a row.",
    group="hot date",
)
BOT_STORM = AlertKind(
    "bot_storm",
    Wording(
        "Bot storm", "{observed} bots found in {minutes} minutes against a usual {expected}, since {start}."
    ),
    Wording("抢票程序激增", "{start} 起，{minutes} 分钟发现 {observed} 个抢票程序，常态为 {expected}。"),
    raised_when="The bots found on an OD in 10 minutes are 3 times those expected, and "
    "`queries.storm_bots` more.",
)

ALERT_KINDS = [OD_SURGE, OD_HOT, BOT_STORM]
