"""Service settings. Each is also an environment variable, such as SIGNGLOSS_PORT."""

import ipaddress
import re
import socket
from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from signgloss.client.http import checked_key
from signgloss.machine import usable_cores
from signgloss.model.engine.runtime import Device
from signgloss.model.folder import Precision
from signgloss.options import MAX_BEAM_WIDTH
from signgloss.video import Limits
from signgloss.video.limits import USUAL_PIXELS


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SIGNGLOSS_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    model: str | None = Field(
        None, description="A store, model folder or built-in name; all built-ins if unset."
    )
    device: Device = Field("auto", description="auto is CUDA where it works, otherwise the CPU.")
    precision: Precision | None = Field(None, description="Of the frame encoder; export chose one.")
    poll_seconds: float = Field(1, gt=0, description="How often the store is looked at.")

    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=0, le=65535, description="0 picks a free port.")
    api_key: SecretStr | None = Field(None, description="Asked for as a Bearer token.")
    no_auth: bool = Field(False, description="Allows a public address without a key.")
    cors_origins: Annotated[list[str], NoDecode] = Field(
        [], description="Other sites whose pages may call the service, separated by commas."
    )

    max_requests: int = Field(
        default_factory=lambda: min(64, 8 * usable_cores()),
        gt=0,
        description="Recognitions and streams at once.",
    )
    max_spool_bytes: int = Field(2**32, gt=0, description="All uploads together.")
    stall_seconds: float = Field(30, gt=0, description="How far a client may fall behind.")
    drain_seconds: float = Field(25, gt=0, description="How long requests may go on after SIGTERM.")

    max_upload_bytes: int = Field(2**30, gt=0, description="The largest request body.")
    max_seconds: float = Field(Limits.seconds, gt=0, description="The longest video.")
    max_pixels: int = Field(USUAL_PIXELS, gt=0, lt=2**30, description="The largest frame.")
    max_fps: float = Field(240, gt=0, description="The highest frame rate.")
    max_beam_width: int = Field(
        MAX_BEAM_WIDTH, ge=10, le=MAX_BEAM_WIDTH, description="Also bounds top_k."
    )

    @property
    def limits(self) -> Limits:
        return Limits(
            self.max_seconds, self.max_pixels, self.max_fps, skipped_seconds=self.max_seconds
        )

    @field_validator("api_key")
    @classmethod
    def _sendable(cls, key: SecretStr | None) -> SecretStr | None:
        return key and SecretStr(checked_key(key.get_secret_value()))

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _as_browsers_send_them(cls, value: str | list[str]) -> list[str]:
        given = value.replace(",", " ").split() if isinstance(value, str) else value
        origins = [origin.lower().rstrip("/") for origin in given]
        for origin in origins:
            if not re.fullmatch(r"\*|https?://[\w.:\[\]-]+", origin):
                raise ValueError(f"{origin!r} is not an origin, such as https://app.example")
        return origins

    @model_validator(mode="after")
    def _not_open_by_accident(self) -> Self:
        if not (self.api_key or self.no_auth or _is_loopback(self.host)):
            raise ValueError(
                f"other machines could reach {self.host!r}; set SIGNGLOSS_API_KEY, or give "
                "--no-auth if something in front of the service checks who is asking"
            )
        return self


def _is_loopback(host: str) -> bool:
    try:
        found = socket.getaddrinfo(host, None)
    except OSError, ValueError:
        return False
    return all(ipaddress.ip_address(address[0]).is_loopback for *_, address in found)
