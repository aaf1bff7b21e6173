"""A chat group: one message for each incident, and a digest when those would pass the rate limit."""

from collections.abc import Iterable, Iterator

from streams.delivery.channel import Channel
from streams.delivery.chat_text import PHRASES, ChatText, fitting
from streams.delivery.stories import Parcel, Story, Told, parcel_of
from streams.outputs.records.alerts import Alert

MOST_BYTES = 2048  # WeCom's limit, the lowest of the three; a longer message would not be read anyway
LONGEST_LINK = 450
# At most 16 in any minute. DingTalk and WeCom allow 20, and DingTalk bars a robot that sends more for 10 minutes.
BURST, BURST_GAP_S, STEADY_GAP_S = 10, 0.5, 10


class Chat(Channel):
    """Payloads are plain text."""

    def has_news(self, story: Story) -> bool:
        if not story.news or not story.told:
            return bool(story.news)
        now, before = story.news[-1][1], story.told.alert
        return (
            story.is_over
            or now.level != before.level
            or bool(now.acknowledged_by and not before.acknowledged_by)
        )

    def room(self, attempts_s: list[float], now_s: float) -> float:
        return BURST - sum(now_s - at_s < 60 for at_s in attempts_s)

    def pause_s(self, attempts_s: list[float], now_s: float) -> float:
        gap_s = BURST_GAP_S if self.room(attempts_s, now_s) > 0 else STEADY_GAP_S
        return max(0, gap_s - abs(now_s - attempts_s[-1])) if attempts_s else 0

    def parcels(
        self, stories: list[Story], told: dict[str, Told], room: float, now_s: float
    ) -> Iterator[Parcel]:
        stories = sorted(stories, key=_urgency)
        text = ChatText(self._target.language, _still_open(stories, told.values()))
        incidents: dict[str, list[Story]] = {}
        for story in stories:
            if not story.was_missed:
                incidents.setdefault(_incident(story.latest), []).append(story)
        heard: dict[str, list[Told]] = {}
        for one in told.values():
            heard.setdefault(_incident(one.alert), []).append(one)
        due = [some for id_, some in incidents.items() if self._is_due(some, heard.get(id_, []), now_s)]
        if len(due) > max(room, 1):
            yield self._digest(text, due)
        elif due:
            yield self._message(text, due[0], heard.get(_incident(due[0][0].latest), []))
        elif missed := [story for story in stories if story.was_missed]:
            footer = self._footer(None)
            yield parcel_of("\n".join([*text.missed(missed, _space_above(footer)), footer]), missed)

    def trial(self, now_s: float) -> str:
        return f"{PHRASES[self._target.language]['trial']}\n{self._footer(None)}"

    def _is_due(self, stories: list[Story], heard: list[Told], now_s: float) -> bool:
        """An incident that begins, grows graver or ends is told at once. Lesser news is gathered."""
        if not heard or not _still_open(stories, heard):
            return True
        gravest = max(one.alert.level for one in heard)
        risen = [story.news[-1][1] for story in stories if _has_risen(story)]
        return (
            any(alert.level > gravest or alert.severity == "critical" for alert in risen)
            or abs(now_s - max(one.at_s for one in heard)) >= self._settings.delivery.follow_up_s
        )

    def _message(self, text: ChatText, stories: list[Story], heard: list[Told]) -> Parcel:
        footer = self._footer(stories[0].latest)
        lines = text.incident(stories, len(_still_open(stories, heard)), _space_above(footer))
        return parcel_of("\n".join([*lines, footer]), stories)

    def _digest(self, text: ChatText, incidents: list[list[Story]]) -> Parcel:
        """Those that do not fit wait for the next one."""
        footer, title = self._footer(None), text.phrases["digest"]
        lines = [text.digest_line(stories) for stories in incidents[: MOST_BYTES // 16]]
        shown = fitting(lines, _space_above(f"{title.format(len(lines))}\n{footer}"))
        message = "\n".join([title.format(shown), *lines[:shown], footer])
        return parcel_of(message, [story for stories in incidents[:shown] for story in stories])

    def _footer(self, alert: Alert | None) -> str:
        """Names the sender, which gives a robot that demands a keyword one to look for."""
        link = self._link(alert) if len(self._link(alert)) <= LONGEST_LINK else self._link(None)
        return f"{self._target.keyword or self._settings.prefix[:40]} {link}".rstrip()


def _incident(alert: Alert) -> str:
    return alert.incident or alert.id


def _has_risen(story: Story) -> bool:
    return not story.is_over and (not story.told or story.news[-1][1].level > story.told.alert.level)


def _urgency(story: Story) -> tuple[bool, bool, int]:
    return story.is_over, not _has_risen(story), -story.news[-1][1].level


def _still_open(stories: list[Story], heard: Iterable[Told]) -> list[Alert]:
    latest = {one.alert.id: one.alert for one in heard} | {story.latest.id: story.latest for story in stories}
    return [alert for alert in latest.values() if alert.status == "open"]


def _space_above(footer: str) -> int:
    return MOST_BYTES - len(footer.encode()) - 1
