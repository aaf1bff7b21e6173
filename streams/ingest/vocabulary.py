"""What operators call their columns. A heading in no language here is judged by its column's contents alone."""

import re
from collections.abc import Iterable
from functools import lru_cache

from streams.ingest.headers import simplified
from streams.ingest.stations import tidy, without_accents

_ID = "(id|no|num|number|code|cd|key|hash|sn|serial|号|编号|编码|代码|号码|編號|代碼|番号|コード|번호|코드)"
_EVENT = "(deal|txn|trx|trans|transaction|trade|tap|swipe|event|query|search|request|交易|刷卡|过闸|查询|请求|访问)"
_STATION = (
    "(station|stn|stop|site|location|loc|车站|站点|站|地铁站|車站|站點|駅|역"
    "|estacion|estacao|estacio|stazione|stacja|gare|bahnhof|haltestelle|istasyon|stasiun|станция)"
)
_NAME = "(name|nm|名|名称|名稱|명)"
_PLACE = f"({_STATION}(complex)?|地|city)?{_NAME}?"

# For each of our columns, patterns for a whole name: the likeliest first.
_NAMES = {
    "time": [
        f"{_EVENT}?(time|datetime|timestamp|ts|tm|at|时间|时刻|日期时间)",
        f"{_EVENT}?(date|dt|日期)",
        ".*(time|时间|時間|時刻|일시).*",
    ],
    "hour": [
        "(start)?(hour|hr|hh?)(ofday|start|beginning|ending)?|小?[时時][段間间]?帯?|시간?대?|hora|heure|stunde|ora|uur|час"
    ],
    "date": [f"{_EVENT}?(date|dt|day|日期)", ".*(date|day|日期|运营日|日付|일자|날짜|fecha|datum|дата).*"],
    "year": ["year|yyyy|anio|ano|annee|jahr|年份?|년"],
    "month": ["month|mm|mes|mois|monat|月份?|월"],
    "day": ["day|dd|dia|jour|tag|日|일"],
    "card": [
        f"(card|票卡|卡|逻辑卡){_ID}?",
        f"(ticket|token|media|user|passenger|rider|票|车票|用户|乘客){_ID}?",
        f".*(card|卡){_ID}",
    ],
    "station": [
        _STATION + _NAME,
        _STATION,
        _STATION + _ID,
        f".*(station|车站|站点)(complex)?({_NAME}|{_ID})?",
    ],
    "direction": [
        "(direction|dir|inout|entryexit|io|进出|进出站|方向)(flag|type|code|cd|标志|标识|类型|状态)?",
        f"({_EVENT}|fare)((type|action)(code|cd)?|code|cd|类型|类别)",
        "(status|type|action|kind|event|flag)(code|cd)?|类型|状态",
    ],
    "device": [f"(device|dev|equ|equip|equipment|gate|terminal|reader|设备|闸机|终端){_ID}?"],
    "line": [
        f"(line|route|线路|線路|路線|노선|호선|linea|linha|ligne|linie|линия){_NAME}?",
        f"(line|route|线路){_ID}",
    ],
    "origin": [
        f"(origin|orig|from|dep|departure|start|entry|boarding|出发|始发|起点|起始|发|[进進起]站?|上车"
        f"|origen|origine|origem|von|발|승차){_PLACE}|o{_STATION}",
        f"(origin|from|dep){_STATION}?{_ID}",
    ],
    "destination": [
        f"(destination|dest|to|arr|arrival|end|exit|alighting|到达|目的|终点|到|[出迄訖]站?|下车"
        f"|destino|nach|하차){_PLACE}|d{_STATION}",
        f"(destination|dest|to|arr){_STATION}?{_ID}",
    ],
    "travel_date": [
        "(travel|train|trip|journey|dep|depart|departure|乘车|出发|出行|发车)(date|day|日期)|datefrom"
    ],
    "user": [f"(user|account|member|customer|用户|账号)({_ID}|{_NAME})?|uid"],
    "ip": ["(client|remote|user|source|客户端|用户)?(ip|addr)(address|addr|地址)?"],
    "agent": ["(http)?(user)?agent|ua|浏览器|用户代理|终端(类型)?"],
    "status": ["(http)?status(code)?|状态码"],
}
_TRIP_END_WORDS = {
    "entry": "entry|enter|tapin|checkin|in|origin|start|from|boarding|board|o|进站|入站|进|入|起点|起始|出发|上车",
    "exit": "exit|tapout|checkout|out|destination|dest|end|to|alighting|alight|d|出站|出|终点|到达|目的|下车",
}
_TOTAL = (
    "(grand |sub ?)?totals?|totale|sum|summe|gesamt|insgesamt|итого|всего"
    "|[合总總小共][计計]|[总總][和数數]|합계|총계|소계"
)

# What a heading or a value may say, anywhere among its words.
_WORDS = {
    "in": r"[进進]|入[站闸閘場]|乗車|上[车車]|승차"
    r"|\b(in|entry|entries|enter|entrance|board(ings?|ed)|ons|inflows?|ingress|(tap|touch|get|check) ?(on|ins?)"
    r"|entradas?|entrees?|montees?|einsteiger|ingressi)\b|^(i|on)$",
    "out": r"出$|出[站闸閘場]|降車|下[车車]|하차"
    r"|\b(out|exits?|alight(ings?|ed)|offs|outflows?|egress|(tap|touch|get|check) ?(off|outs?)"
    r"|salidas?|saidas?|sorties?|descentes?|aussteiger|uscite)\b|^(o|off)$",
    "in or out": r"[进進]出|出入|乗降|승하차|\b(in (or )?out|entry (or )?exit)\b",
    "arrival or departure": r"\b(arriv|depart)|[入出]境|到[达達]|[发發]送|出[发發]",
    "people": r"\b(passengers?|pax|rider(s|ship)?|rides|trips|journeys|count|cnt|volume|total|afluencia|pasajeros"
    r"|passageiros|viajes|voyageurs|validations|fahrgaste|passeggeri)\b|客流|客[运運]|[运運]量|人[次数數员員]|승객|인원",
    "total": rf"^({_TOTAL}|all|overall|(system|network) total|system ?wide|全路?网|线网|全部|全[线線]|전체|계|計)"
    "( (all|stations?|lines?|network|system|tickets?|fares?|modes?|types?|classes))*$",
    "some total": rf"\b({_TOTAL})\b|[合总總小][计計]",
    "code": r"\b(f?id|objectid|code|codigo|cod|no|nr|key|nlc|index|zip)$|^(unnamed|id|cod|codigo|code) "
    r"|([编序]号|[編序]號|[代编編][码碼號]|番号|コード|번호|코드|연번)$",
    "other measure": r"[%‰°$€£¥]|\b(percent(age)?|pct|porcentaje|prozent|ratio|yoy|revenue)\b"
    r"|\b(share|rate|growth|change|rank|lat(itude?)?|lon(gitude?)?|lng|km|temp(erature)?|rain(fall)?"
    r"|price|capacity|baseline|(day|moving|rolling) (average|avg|mean))$"
    r"|率|[同环環占佔]比|百分|比例|强度|里程|[气氣]温|收入|金[额額]|[经纬經緯]度|비율",
    "running total": r"\b(cumul|accumul|acumul|ytd|running total)|累[计計积積]|누[적계]",
    "calendar": r"^(year|month|week|quarter|(week ?)?day( of (week|month|year))?|dow|(is )?holiday"
    r"|anio|ano|mes|dia|annee|mois|jahr|monat|年份?|月份?|日|星期|曜日|년|월|요일)$",
    "class": r"\b(fare|ticket|payment|class|category|type|tipo|tarifa?|titre|categorie|product)\b"
    "|票|[类類][型别別]|種別|券|권종|유형",
    "fare class": r"^(adults?|child(ren)?|students?|seniors?|concessions?|full fare|reduced)$"
    "|成人|[学學]生|大人|청소년",
    "ending": r"^(hour|time|interval|period) end(ing)?$|^(end |[结結]束|截止)(hour|time|[时時])",
    "remark": r"\b(notes?|remarks?|comments?|status|revision|version|source)\b|^desc$|[备備][注註考]|状态|비고",
    "back office": "close|settle|upload|insert|update|receiv|ingest|expir|上传|结算|清算|入库|接收|更新|등록",
}


@lru_cache(maxsize=1 << 14)
def _words_of(text: str) -> str:
    spaced = re.sub(r"[\s_.:/()\[\]-]+|(?<=[a-z])(?=[A-Z])", " ", without_accents(tidy(text)))
    return re.sub(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])", "", spaced).lower().strip()


def says(text: str, *meanings: str) -> bool:
    """Whether a heading or a value has a word with one of these meanings."""
    return any(re.search(_WORDS[meaning], _words_of(text)) for meaning in meanings)


def direction_of(text: str) -> str | None:
    """`in` or `out`, if it says one and not the other."""
    found = [way for way in ("in", "out") if says(text, way) and not says(text, "in or out")]
    return found[0] if len(found) == 1 else None


def without_direction(heading: str) -> str:
    """The station of a heading such as "North entries" or "西直门进站"."""
    ending = rf"(?i)[\W_]*({_WORDS['in']}|{_WORDS['out']})站?(量|人[次数數])?\W*$|^({_WORDS['in']}|{_WORDS['out']})\W+"
    return re.sub(ending, "", heading.replace("_", " "))


def named_like(ours: str, names: Iterable[str], *, loosely: bool = True) -> list[str]:
    """Those of the names that are likeliest to be our column: none, one, or a tie.

    Only `loosely` may a name have other words in it, as "Union Station" has.
    """
    end, _, thing = ours.partition("_") if ours.startswith(tuple(_TRIP_END_WORDS)) else ("", "", ours)
    spellings = {name: _spellings(name, end, thing) for name in names if not says(name, "back office")}
    for pattern in (one for one in _NAMES[thing] if loosely or not one.startswith(".*")):
        if found := [
            name for name, some in spellings.items() if any(re.fullmatch(pattern, one) for one in some)
        ]:
            return [name for name in found if simplified(name) == simplified(ours)] or found
    return []


def _spellings(name: str, end: str, thing: str) -> list[str]:
    """A nested field goes by each tail of its path. For one end of a trip, what is left without that word."""
    path = simplified(re.sub(r"\(.*\)", "", without_accents(tidy(name)))).split(".")
    tails = ["".join(path[start:]) for start in range(len(path))]
    if not end:
        return tails
    words = _TRIP_END_WORDS[end].split("|")
    rests = [
        rest
        for tail in tails
        for word in words
        for rest in (tail.removeprefix(word), tail.removesuffix(word))
        if rest != tail
    ]
    if thing in ("time", "date"):  # only plain words, or "deal_time" would be the d(estination)'s "eal_time"
        return [rest for rest in rests if re.fullmatch("|".join(_NAMES["time"][:2]), rest)]
    if thing == "station":  # the word alone, such as "origin", is a station
        rests = [f"station{rest}" if re.fullmatch(f"{_NAME}?|{_ID}", rest) else rest for rest in rests]
    return rests
