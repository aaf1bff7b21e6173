"""The channel for each type of target."""

from streams.config import Settings
from streams.config.delivery import TargetType
from streams.delivery.alertmanager import Alertmanager
from streams.delivery.channel import Channel
from streams.delivery.robots import DingTalk, Feishu, WeCom
from streams.delivery.webhook import Webhook

CHANNELS: dict[TargetType, type[Channel]] = {
    "webhook": Webhook,
    "alertmanager": Alertmanager,
    "dingtalk": DingTalk,
    "wecom": WeCom,
    "feishu": Feishu,
}


def channel_to(name: str, settings: Settings) -> Channel:
    return CHANNELS[settings.delivery.targets[name].type](settings, name)
