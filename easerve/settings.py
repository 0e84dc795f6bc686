"""Settings: flags, then EASERVE_* variables, then easerve.toml in the working folder."""

import tomllib
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    TomlConfigSettingsSource,
)

from easerve.errors import SettingsError, describe_invalid

AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def _absolute(location: Any) -> str:
    return str(location if is_url(str(location)) else Path(location).expanduser().absolute())


def _split(names: Any) -> Any:
    return [n.strip() for n in names.split(",") if n.strip()] if isinstance(names, str) else names


def _per_minute(limit: Any) -> Any:
    return "inf" if limit == "off" else str(limit).removesuffix("/minute")


def _is_cron(schedule: str) -> str:
    try:
        next(CronSim(schedule, datetime.now(UTC), reverse=True))
    except (CronSimError, StopIteration):
        raise ValueError("must be a cron expression, such as '0 3 * * *'") from None
    return schedule


Location = Annotated[str, BeforeValidator(_absolute)]
Names = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="EASERVE_",
        env_ignore_empty=True,
        env_parse_none_str="null",
        toml_file="easerve.toml",
        extra="forbid",
        frozen=True,
    )

    home: AbsolutePath = Path(".easerve")
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    workers: int = Field(1, ge=1)
    api_key: SecretStr | None = Field(None, min_length=8)
    public_fields: Names = ["title"]
    cors_origins: Names = ["*"]
    rate_limit: Annotated[float, BeforeValidator(_per_minute)] = Field(3000, ge=1)
    event_days: float = Field(365, gt=0)
    visitors: bool = False
    visitor_days: float = Field(30, gt=0, le=365)
    visitor_events: int = Field(1_000_000, ge=1)
    demo: bool = False
    database_url: SecretStr | None = None
    store_url: str | None = Field(None, pattern="^s3://")
    keep_versions: int = Field(5, ge=1)
    schedule: Annotated[str, AfterValidator(_is_cron)] | None = None
    root_path: str = Field("", pattern="^(/[^/]+)*$")
    trusted_proxies: Names = ["127.0.0.1", "::1"]
    log_requests: bool = False
    redis_url: SecretStr | None = None
    cache_seconds: int = Field(3600, ge=1)
    cache_megabytes: int = Field(64, ge=0)
    solves_at_once: int = Field(2, ge=1)
    solve_seconds: float = Field(2, gt=0)
    interactions: Location | None = Field(None, repr=False)
    items: Location | None = Field(None, repr=False)
    inventory: Location | None = Field(None, repr=False)
    download_seconds: float = Field(600, gt=0)
    download_megabytes: float = Field(2000, gt=0)

    @field_validator("redis_url")
    @classmethod
    def _is_redis_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must start with redis://, rediss:// or unix://")
        return url

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls)


def load_settings(**flags: Any) -> Settings:
    """The settings in force. A flag that is None was not given."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        raise SettingsError(
            f"Bad setting. {describe_invalid(error.errors())}. "
            "Check the flags, the EASERVE_* variables and easerve.toml."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SettingsError(f"easerve.toml is not valid TOML: {error}") from None
