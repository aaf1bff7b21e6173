"""The group robots of DingTalk, WeCom and Feishu: their payloads, signatures and error codes.

- DingTalk takes 20 messages a minute, and then bars the robot for 10 minutes. The organisation has a monthly quota.
  The signature is in the URL: HMAC-SHA256 of the time in milliseconds and the secret.
- WeCom takes 20 messages a minute, of 2,048 bytes. It has no signature.
- Feishu takes 100 messages a minute and 5 a second, of 20 KB. The signature is in the body: HMAC-SHA256 keyed by the
  time in seconds and the secret.

All three report most errors inside an HTTP 200. The meanings of some codes come from users' reports.
"""

import base64
import hmac
from typing import ClassVar

import msgspec

from streams.notify.chat import Chat
from streams.notify.posting import ContentRefused, Reply, Request, Undelivered

_BUSY = "It is busy. This should pass."
_TOO_FAST = "The robot is over its rate limit. Let nothing else send through it."
_NO_QUOTA = "The organisation has used up this month's quota of messages. Buy more, or use another target."
_NO_ROBOT = "The robot is unknown, stopped or no longer in the group. Copy its address into url again."
_BAD_SIGNATURE = (
    "The signature is refused. Copy the robot's secret into secret, and check this machine's clock."
)
_NO_KEYWORD = "The robot demands a keyword. Set keyword to one of its own."
_BAD_ADDRESS = "The robot does not allow this machine's IP address. Add it in the robot's security settings."
_BAD_TEXT = "The robot refuses this message's text. Check the station names and action texts in it."
_BAD_LINK = "The robot refuses the link to the board. Change or remove board."


class Robot(Chat):
    """A chat group's robot, whose reply is JSON with a code that is 0 on success."""

    code_fields: ClassVar[tuple[str, ...]] = ("errcode",)  # the first that a reply has counts
    words_field: ClassVar[str] = "errmsg"
    meanings: ClassVar[dict[int, str]]
    # For a code with several meanings: the words in a reply that tell each from the one in `meanings`.
    clues: ClassVar[dict[int, dict[str, tuple[str, ...]]]] = {}
    pauses_s: ClassVar[dict[str, int]] = {_TOO_FAST: 60}

    def _check_reply(self, reply: Reply) -> None:
        try:
            answer = msgspec.json.decode(reply.body, type=dict)
            given = next((answer[name] for name in self.code_fields if name in answer), None)
            code = msgspec.convert(given, int, strict=False)  # DingTalk's guide shows it as text
        except ValueError:
            reply.raise_for_status()
            raise Undelivered("The answer is not a robot's. Check url, type and any proxy.") from None
        if code == 0:
            return reply.raise_for_status()
        meaning = self._meaning(code, str(answer.get(self.words_field)).lower())
        failure = ContentRefused if meaning in (_BAD_TEXT, _BAD_LINK) else Undelivered
        raise failure(f"Error {code}. {meaning}", max(self.pauses_s.get(meaning, 0), reply.wait_s))

    def _meaning(self, code: int, said: str) -> str:
        for meaning, clues in self.clues.get(code, {}).items():
            if any(clue in said for clue in clues):
                return meaning
        return self.meanings.get(code, f"Look it up in {type(self).__name__}'s list of error codes.")


class DingTalk(Robot):
    """A DingTalk group's robot."""

    pauses_s: ClassVar = {_TOO_FAST: 600, _NO_QUOTA: 600}
    meanings: ClassVar = {
        -1: _BUSY,
        90030: _NO_QUOTA,
        310000: "The robot's security settings refuse us. Check secret, keyword and its allowed IP addresses.",
        430101: _BAD_LINK,
        **dict.fromkeys((130101, 410100, 660026), _TOO_FAST),
        **dict.fromkeys((300001, 300005, 400013, 400101, 400102, 400106), _NO_ROBOT),
        **dict.fromkeys((430102, 430104, 460101), _BAD_TEXT),
    }
    clues: ClassVar = {
        310000: {
            _NO_KEYWORD: ("keyword", "关键词"),
            _BAD_SIGNATURE: ("sign", "timestamp", "签名"),
            _BAD_ADDRESS: ("whitelist", "白名单"),
        }
    }

    def _request(self, payload: str, now_s: float) -> Request:
        url = self._url
        if self._secret:
            timestamp = str(int(now_s * 1000))
            sign = _signed(self._secret, f"{timestamp}\n{self._secret}")
            url = url.update_query(timestamp=timestamp, sign=sign)
        return Request(url, msgspec.json.encode({"msgtype": "text", "text": {"content": payload}}))


class WeCom(Robot):
    """A WeCom group's robot."""

    meanings: ClassVar = {-1: _BUSY, 45002: _BAD_TEXT, 45009: _TOO_FAST, 93000: _NO_ROBOT}

    def _request(self, payload: str, now_s: float) -> Request:
        return super()._request({"msgtype": "text", "text": {"content": payload}}, now_s)


class Feishu(Robot):
    """A Feishu or Lark group's robot."""

    # The older reply has only the second, which can be 0 beside an error.
    code_fields = ("code", "StatusCode")
    words_field = "msg"
    clues: ClassVar = {9499: {_BUSY: ("too many",)}}
    meanings: ClassVar = {
        9499: _BAD_TEXT,
        11232: _BUSY,  # its rate limit, which others' traffic trips on the hour and the half hour
        19001: _NO_ROBOT,
        19007: _NO_ROBOT,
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
