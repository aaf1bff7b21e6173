"""Who may reach the board and the API."""

from ipaddress import ip_address
from typing import Self

from pydantic import (
    Field,
    SecretStr,
    model_validator,
)

from streams.config.base import Section


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Web(Section):
    host: str = Field("127.0.0.1", description="Address to serve on. Any but loopback needs a token.")
    port: int | None = Field(None, ge=1, le=65535, description="Unset: the first free port from 6066.")
    token: SecretStr | None = Field(None, min_length=16, description="Required of every caller, if set.")

    @model_validator(mode="after")
    def _token_guards_the_network(self) -> Self:
        if self.token is None and not is_loopback(self.host):
            raise ValueError(f"host {self.host} is open to the network; set web.token too")
        return self
