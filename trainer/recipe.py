"""What to train on, and how. Each field is an option of `easerve train`."""

import re
from functools import partial
from typing import Annotated, Any, Literal

from cyclopts import Parameter
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
)

from easerve.activity.kinds import KINDS
from easerve.errors import SettingsError, describe_invalid
from easerve.names import name_key
from easerve.settings import AbsolutePath
from trainer.source import Source, located

NO_ITEMS = "none"
ModelName = Literal["auto", "ease", "cease", "add-ease", "lrec", "lrec-sq"]
Method = Literal["time", "last", "random", "leave-one-out", "unseen-users"]


def bytes_in(size: str) -> int:
    return TypeAdapter(ByteSize).validate_python(size)


def _is_size(size: str) -> str:
    if not re.fullmatch(r"(?i)\d+(\.\d+)? ?[MGT]i?B?", size):
        raise ValueError("needs a size and a unit, such as 8GB")
    return size


def _items_location(location: Any) -> Any:
    return location if location == NO_ITEMS else located("items", location)


class ItemsOptions(BaseModel):
    """How to understand the items file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    items_query: str | None = None
    """The SQL that gives the items, when they come from a database URL."""
    item_column: list[str] = []
    """ROLE=COLUMN for the items, such as title=Name. Any other name than a role renames it."""
    date_order: Literal["day-first", "month-first"] | None = None
    """How to read 01/02/2024, where no other date settles it."""
    decimal: Literal["point", "comma"] | None = None
    """How to read 1,234, where no other number settles it."""
    encoding: str | None = None
    """The text encoding, such as cp1250, where it is not detected rightly."""
    inventory: Annotated[str, BeforeValidator(partial(located, "inventory"))] | None = None
    """Shopify's inventory export, for a shop with several locations."""
    status: list[str] = []
    """VALUE=MEANING for an unknown word: sold, cancelled, refunded, available or unavailable."""
    skip_bad_rows: bool = False
    """Go on even if more than 5% of a file's rows are unreadable."""
    trust_quotes: bool = False
    """Take a quoted cell of several lines as one cell, even if the lines look like rows."""

    @classmethod
    def among(cls, options: dict[str, Any]) -> "ItemsOptions":
        return cls(**{name: options[name] for name in cls.model_fields if name in options})


class Reading(ItemsOptions):
    """How to understand the files."""

    items: Annotated[str, BeforeValidator(_items_location)] | None = None
    """The catalogue: a file, pattern, URL or database URL. Only its items are recommended."""
    query: str | None = None
    """The SQL that gives the interactions, when they come from a database URL."""
    exclude_item: list[str] = []
    """An id that is not a product, such as postage."""
    include_item: list[str] = []
    """An id that is a product, although it looks like a fee or a note."""
    window_days: float | None = Field(None, gt=0)
    """Use only this many days, back from the newest row."""
    event_weight: list[str] = []
    """EVENT=WEIGHT or EVENT=KIND, such as view=0.1 or chargeback=dislike."""
    min_rating: float | None = None
    """The lowest rating that counts as a purchase. Default: 4 of 5, 8 of 10."""
    column: list[str] = []
    """ROLE=COLUMN, such as user_id=Kunde, or user_id=1 where there is no header."""
    column_weight: list[str] = []
    """COLUMN=WEIGHT for an item column's tags. 0 leaves it out; a number column needs one."""
    user_weights: AbsolutePath | None = None
    """A file of `user_id` and `weight`. Users who are not in it weigh 1."""

    def interactions_source(self, location: str) -> Source:
        return Source(location, self.query, "interactions")

    def event_weights(self) -> dict[str, float | str]:
        weights: dict[str, float | str] = {}
        for name, value in named_values("--event-weight", self.event_weight).items():
            try:
                number = None if value in KINDS else named_numbers("", [f"{name}={value}"])[name]
            except SettingsError:
                raise SettingsError(
                    f"--event-weight {name} needs a number from 0 up, or one of "
                    f"{', '.join(KINDS)}, not {value!r}."
                ) from None
            weights[name_key(name)] = value if number is None else number
        return weights


class Solving(BaseModel):
    """How to tune and solve a model."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    set: list[str] = []
    """NAME=VALUE for a parameter, such as l2=200. The others are tuned."""
    solver: Literal["auto", "exact", "blocks"] = "auto"
    """`auto` takes `exact` if it fits in memory and a few minutes, and `blocks` if not."""
    memory: Annotated[str, AfterValidator(_is_size)] | None = None
    """The most to use, such as 8GB. Default: 85% of the machine's or the container's."""
    scheduler: str | None = None
    """The address of a Dask scheduler to spread blocks and scoring over."""
    tune_for: str = "ndcg@20"
    """The metric that tuning raises."""
    time_budget: float | None = Field(None, gt=0)
    """Seconds that tuning may take. Without one it is bounded by a count of trials."""
    second_stage: bool = True
    """Let trees order the default model's candidates, where validation shows a gain."""
    seed: int = Field(0, ge=0)
    """Decides every random split."""


class Fitting(Solving):
    model: ModelName = "auto"
    """The kind of model."""


class Recipe(BaseModel, frozen=True):
    interactions: Annotated[str, BeforeValidator(partial(located, "interactions"))] | None = None
    reading: Reading = Reading()
    fitting: Fitting = Fitting()
    sample: bool = False
    items_options: ItemsOptions | None = None  # where `easerve items load` was given its own

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> "Recipe":
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            raise SettingsError(
                f"The recorded recipe is not valid ({describe_invalid(error.errors())}). "
                "Run `easerve train` to record it again."
            ) from None

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def with_items(self, reading: dict[str, Any]) -> "Recipe":
        """With the items file, and its options, that these stored reading options name."""
        own = self.reading.model_copy(update={"items": reading["items"]})
        options = ItemsOptions.among(reading)
        is_same = options == ItemsOptions.among(dict(own))
        return self.model_copy(
            update={"reading": own, "items_options": None if is_same else options}
        )


ReadingOptions = Annotated[Reading, Parameter(name="*", group="Reading")]
ItemsReadingOptions = Annotated[ItemsOptions, Parameter(name="*", group="Reading")]
SolvingOptions = Annotated[Solving, Parameter(name="*", group="Fitting")]
FittingOptions = Annotated[Fitting, Parameter(name="*", group="Fitting")]


def named_values(option: str, assignments: list[str]) -> dict[str, str]:
    """The NAME=VALUE pairs given to a repeatable option."""
    values = {}
    for assignment in assignments:
        name, _, value = (part.strip() for part in assignment.rpartition("="))
        if not name or not value:
            raise SettingsError(f"{option} takes NAME=VALUE, not {assignment!r}.")
        values[name] = value
    return values


def named_numbers(option: str, assignments: list[str], lowest: float = 0) -> dict[str, float]:
    """NAME=VALUE pairs whose values are finite."""
    numbers = {}
    for name, value in named_values(option, assignments).items():
        try:
            numbers[name] = float(value)
        except ValueError:
            numbers[name] = lowest - 1
        if not lowest <= numbers[name] < 1e30:
            raise SettingsError(
                f"{option} {name} needs a number from {lowest:g} up, not {value!r}."
            )
    return numbers
