"""Who may reach the board and the API."""

from ipaddress import ip_address
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from streams.core.config.base import SettingsSection

Role = Literal["read", "operate"]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Token(SettingsSection):
    """One holder's secret for the board and the API, and what it allows."""

    secret: SecretStr = Field(min_length=16, description="At least 16 characters.")
    role: Role = Field("read", description="`read` may only look. `operate` may also record acts.")


class Web(SettingsSection):
    """Where the board and the API are served, and who may use them."""

    host: str = Field(
        "127.0.0.1", description="The address to serve on. Any address but loopback needs a token."
    )
    port: int | None = Field(
        None, ge=1, le=65535, description="The port to serve on. Unset: the first free port from 6066."
    )
    tokens: dict[str, Token] = Field({}, description="NAME is recorded with the holder's acts.")
    stale_after_s: int = Field(
        120, ge=2, description="The board turns stale when taps are due and none have come for this long."
    )

    @model_validator(mode="after")
    def _tokens_guard_the_network(self) -> Self:
        if not self.tokens and not is_loopback(self.host):
            raise ValueError(f"host {self.host} is open to the network; add a token to web.tokens")
        if len({token.secret for token in self.tokens.values()}) < len(self.tokens):
            raise ValueError("two tokens have one secret, so their holders could not be told apart")
        return self
