"""Where alerts are sent."""

import re
from datetime import time
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, HttpUrl, SecretStr, ValidationError, field_validator, model_validator

from streams.core.config.alerts import Severity
from streams.core.config.base import Code, SettingsSection
from streams.core.language import Language

TargetType = Literal["webhook", "alertmanager", "dingtalk", "wecom", "feishu"]
TargetName = Annotated[str, Field(pattern=r"^[a-z0-9_-]{1,40}$")]  # the environment's names lose their case


class Target(SettingsSection):
    """One place that alerts are sent to, and which of them it wants."""

    type: TargetType = Field(description="What is at the other end.")
    url: SecretStr = Field(
        description="The whole address. It may hold `user:password@`. Redirects are not followed."
    )
    secret: SecretStr | None = Field(
        None, min_length=1, description="Signs each request, for `webhook`, `dingtalk` and `feishu`."
    )
    headers: dict[str, SecretStr] = Field(
        {}, description='More HTTP headers, such as `{ Authorization = "Bearer ..." }`.'
    )
    proxy: SecretStr | None = Field(None, description="An HTTP proxy. `HTTPS_PROXY` is not read.")
    ca_file: Path | None = Field(
        None,
        description="A PEM file of the private authority that issued the target's certificate. This "
        "target and its proxy then trust that file alone.",
    )
    min_severity: Severity = Field("warning", description="The lowest level that is sent.")
    kinds: list[str] = Field([], description="The kinds of alert that are sent. Unset: all.")
    subjects: list[Code] = Field(
        [],
        description="The stations whose alerts are sent. A station also selects the ODs and sections that "
        "end at it. List `network` for alerts on the whole network. Unset: all.",
    )
    language: Language = Field(
        "en", description="The language of chat messages and of Alertmanager's annotations."
    )
    keyword: str | None = Field(
        None,
        max_length=40,
        description="Ends each chat message, for a robot that demands a keyword. Unset: the prefix.",
    )
    board: HttpUrl | None = Field(
        None, description="The board's address as readers reach it. Messages then link to the alert."
    )
    report_at: time | None = Field(
        None, description="A local time, such as `07:30`, at which to send a summary of the last service day."
    )

    @field_validator("url", "proxy")
    @classmethod
    def _is_an_address(cls, url: SecretStr | None) -> SecretStr | None:
        try:
            if url:
                return SecretStr(str(HttpUrl(url.get_secret_value())))
        except ValidationError:
            raise ValueError("give the whole address, from http:// or https:// on") from None
        return url

    @field_validator("secret")
    @classmethod
    def _without_pasted_blanks(cls, secret: SecretStr | None) -> SecretStr | None:
        return SecretStr(secret.get_secret_value().strip()) if secret else None

    @field_validator("ca_file")
    @classmethod
    def _from_home(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, value in headers.items():
            if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and value.get_secret_value().isprintable()):
                raise ValueError("a name takes letters, digits and hyphens, and a value takes one line")
        return headers

    @field_validator("board")
    @classmethod
    def _is_safe_to_post(cls, board: HttpUrl | None) -> HttpUrl | None:
        if board and (board.username or board.password or board.query or board.fragment or len(board) > 200):
            raise ValueError("give only the board's address, with no token; a whole group will see it")
        return board

    @model_validator(mode="after")
    def _suits_its_type(self) -> Self:
        if self.secret and self.type in ("wecom", "alertmanager"):
            raise ValueError(f"{self.type} checks no signature; remove secret")
        if self.keyword and self.type in ("webhook", "alertmanager"):
            raise ValueError("only chat robots take a keyword; remove it")
        if self.report_at and (self.type == "alertmanager" or self.report_at.tzinfo):
            raise ValueError("report_at is a local time such as 07:30, for a webhook or a chat robot")
        addresses = [one.get_secret_value() for one in (self.url, self.proxy) if one]
        if self.ca_file and not any(one.startswith("https:") for one in addresses):
            raise ValueError("ca_file needs TLS; start url with https://")
        return self


class Delivery(SettingsSection):
    """How alerts are sent to all targets."""

    targets: dict[TargetName, Target] = Field(
        {},
        max_length=50,
        description="NAME takes lower-case letters, digits, `_` and `-`. There may be 50 targets. No log, "
        "metric, Redis key or output of `doctor` shows `url`, `secret`, `headers`, `proxy` "
        "or the text of a reply.",
    )
    timeout_s: float = Field(10, gt=0, le=60, description="How long a target may take to answer.")
    follow_up_s: int = Field(
        7200, ge=0, le=86_400, description="A chat group gets minor news of one incident at most this often."
    )
