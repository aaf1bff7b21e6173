"""The group robots of DingTalk, WeCom and Feishu: their payloads, signatures and error codes.

All three report most errors inside an HTTP 200.
"""

import base64
import hmac
from typing import ClassVar

import msgspec

from streams.delivery.chat import Chat
from streams.delivery.posting import ContentRefused, Reply, Request, Undelivered

_BUSY = "It is busy. This should pass."
_TOO_FAST = "The robot is over its rate limit. Let nothing else send through it."
_NO_ROBOT = "The robot is unknown, stopped or no longer in the group. Copy its address into url again."
_BAD_SIGNATURE = (
    "The signature is refused. Copy the robot's secret into secret, and check this machine's clock."
)
_NO_KEYWORD = "The robot demands a keyword. Set keyword to one of its own."
_BAD_ADDRESS = "The robot does not allow this machine's IP address. Add it in the robot's security settings."
_BAD_TEXT = "The robot refuses this message's text. Check the station names and action texts in it."
_BAD_LINK = "The robot refuses the link to the board. Change or remove board."


class Robot(Chat):
    code_field: ClassVar[str] = "errcode"
    meanings: ClassVar[dict[int, str]]
    barred_s: ClassVar[int] = 60  # after passing the rate limit

    def _judge(self, reply: Reply) -> None:
        try:
            answer = msgspec.json.decode(reply.body, type=dict)
            code = msgspec.convert(answer.get(self.code_field), int)
        except ValueError:
            reply.raise_for_status()
            raise Undelivered("The answer is not a robot's. Check url, type and any proxy.") from None
        if code == 0:
            return reply.raise_for_status()
        meaning = self._meaning(code, answer)
        failure = ContentRefused if meaning in (_BAD_TEXT, _BAD_LINK) else Undelivered
        raise failure(f"Error {code}. {meaning}", self.barred_s if meaning == _TOO_FAST else 0)

    def _meaning(self, code: int, answer: dict) -> str:
        return self.meanings.get(code, f"Look it up in {type(self).__name__}'s list of error codes.")


class DingTalk(Robot):
    barred_s = 600
    meanings: ClassVar = {
        -1: _BUSY,
        310000: "The robot's security settings refuse us. Check secret, keyword and its allowed IP addresses.",
        430101: _BAD_LINK,
        **dict.fromkeys((130101, 410100), _TOO_FAST),
        **dict.fromkeys((300001, 300005, 400013, 400101, 400102, 400106), _NO_ROBOT),
        **dict.fromkeys((430102, 430104, 460101), _BAD_TEXT),
    }
    # One code serves for all its security settings.
    _CLUES: ClassVar = {
        _NO_KEYWORD: ("keyword", "关键词"),
        _BAD_SIGNATURE: ("sign", "timestamp", "签名"),
        _BAD_ADDRESS: ("whitelist", "白名单"),
    }

    def _request(self, payload: str, now_s: float) -> Request:
        url = self._url
        if self._secret:
            timestamp = str(int(now_s * 1000))
            sign = _signed(self._secret, f"{timestamp}\n{self._secret}")
            url = url.update_query(timestamp=timestamp, sign=sign)
        return Request(url, msgspec.json.encode({"msgtype": "text", "text": {"content": payload}}))

    def _meaning(self, code: int, answer: dict) -> str:
        said = str(answer.get("errmsg")) if code == 310000 else ""
        clued = (meaning for meaning, clues in self._CLUES.items() if any(clue in said for clue in clues))
        return next(clued, super()._meaning(code, answer))


class WeCom(Robot):
    meanings: ClassVar = {-1: _BUSY, 45002: _BAD_TEXT, 45009: _TOO_FAST, 93000: _NO_ROBOT}

    def _request(self, payload: str, now_s: float) -> Request:
        return super()._request({"msgtype": "text", "text": {"content": payload}}, now_s)


class Feishu(Robot):
    code_field = "code"
    meanings: ClassVar = {
        9499: _BAD_TEXT,
        11232: _BUSY,  # its rate limit, which others' traffic trips on the hour and the half hour
        19001: _NO_ROBOT,
        19021: _BAD_SIGNATURE,
        19022: _BAD_ADDRESS,
        19024: _NO_KEYWORD,
    }

    def _request(self, payload: str, now_s: float) -> Request:
        message = {"msg_type": "text", "content": {"text": payload}}
        if self._secret:  # unlike DingTalk's, the string is the key, and what is signed is empty
            timestamp = str(int(now_s))
            message |= {"timestamp": timestamp, "sign": _signed(f"{timestamp}\n{self._secret}", "")}
        return super()._request(message, now_s)


def _signed(key: str, text: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), text.encode(), "sha256")).decode()
