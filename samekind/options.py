"""A project's options: the same for `Learner` and `Client.create_project`."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from samekind import limits
from samekind.data.labels import checked_spelling, fold
from samekind.errors import ConflictError, InputError, quoted

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
ADJUSTABLE = frozenset(
    {
        "budget",
        "costs",
        "groups",
        "instructions",
        "lease_seconds",
        "locked",
        "overlap",
        "question_share",
        "questions_per_hour",
        "retention_days",
        "seek",
        "target_quality",
    }
)

Role = Literal[
    "number",
    "category",
    "boolean",
    "date",
    "vector",
    "pixels",
    "text",
    "image",
    "display",
    "id",
    "ignore",
]
Kind = Literal["pair", "label", "grid", "rule"]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARS, pattern=r"\S")]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    ask: Literal[Kind, "mixed"] = "pair"
    costs: dict[Kind, Annotated[float, Field(gt=0)]] = Field(
        {"pair": 1, "label": 2, "grid": 5, "rule": 8}, min_length=1
    )
    rule_items: int = Field(16, ge=1, le=200)
    hierarchy: bool = True
    strategy: Name = "auto"
    batch: Name = "diverse"
    clusterer: Name = "ensemble"
    estimator: Name | None = None
    """These four are looked up in `registry`, wherever the learning runs."""
    merge: Literal["center-greedy", "distance-greedy"] = "center-greedy"
    seed: int = Field(0, ge=0, lt=2**63)
    n_groups: int | None = Field(None, ge=1, le=1_000_000)

    id_column: str | None = None
    ignore: list[str] = []
    roles: dict[str, Role] = {}
    date_order: Literal["dmy", "mdy"] | None = None
    encoder: str = DEFAULT_ENCODER

    groups: dict[Name, Annotated[str, Field(max_length=2000)]] = Field(
        {}, max_length=limits.GROUP_NAMES
    )
    locked: bool = False
    seek: Name | None = None
    instructions: str = Field("", max_length=10_000)
    overlap: float = Field(0, ge=0, le=1)
    lease_seconds: float = Field(300, gt=0, le=30 * 86400)
    budget: int | None = Field(None, ge=0, le=10**12)
    target_quality: float | None = Field(None, gt=0, le=1)
    question_share: float | None = Field(None, gt=0, le=1000)
    questions_per_hour: int | None = Field(None, ge=1, le=10**9)
    retention_days: float | None = Field(None, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _allow_short_forms(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        if isinstance(values.get("ignore"), str):
            values = {**values, "ignore": [values["ignore"]]}
        if values.get("strategy") in ("agq", "agq+"):
            values = {"ask": "rule", **values}
        return values

    @field_validator("groups", mode="before")
    @classmethod
    def _list_groups(cls, given: Any) -> Any:
        """From names, from names with descriptions, or from rows with those two fields."""
        if isinstance(given, Mapping):
            return {n if isinstance(n, str) else checked_spelling(n): d for n, d in given.items()}
        if isinstance(given, str) or not isinstance(given, Iterable):
            return given
        groups = {}
        for group in sorted(given, key=str) if isinstance(given, set) else given:
            row = group if isinstance(group, Mapping) else {"name": group}
            if "name" not in row or not row.keys() <= {"name", "description"}:
                raise ValueError("each group is a name, or has a name and perhaps a description")
            groups[checked_spelling(row["name"])] = row.get("description") or ""
        return groups

    @field_validator("seek", mode="before")
    @classmethod
    def _spell_seek(cls, given: Any) -> Any:
        return None if given is None else checked_spelling(given)

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        if self.locked and not self.groups:
            raise ValueError("locked needs a list of groups")
        if self.locked and self.seek and fold(self.seek) not in map(fold, self.groups):
            raise ValueError(f"seek={quoted(self.seek)} is not in the locked list of groups")
        if len({fold(name) for name in self.groups}) < len(self.groups):
            raise ValueError("two group names differ only in case or spaces")
        return self

    @classmethod
    def of(cls, **values: Any) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            if not first["loc"]:
                raise InputError(first["msg"].removeprefix("Value error, ")) from None
            name = ".".join(map(str, first["loc"]))
            raise InputError(f"option {name}={quoted(first['input'])}: {first['msg']}") from None

    def differences(self, values: dict[str, Any]) -> dict[str, Any]:
        """Those of `values` that differ from these options, validated."""
        other = self.of(**{**self.model_dump(), **values})
        return {k: getattr(other, k) for k in values if getattr(other, k) != getattr(self, k)}

    def adjusted(self, changes: dict[str, Any]) -> Self:
        changed = self.differences(changes)
        if fixed := sorted(changed.keys() - ADJUSTABLE):
            raise ConflictError(f"option {fixed[0]} is fixed when a project is created")
        return self.model_copy(update=changed)

    def question_limit(self, items: int) -> float:
        """How many questions may be answered or open, in all, after `items` items."""
        return min(
            math.inf if self.budget is None else self.budget,
            math.inf if self.question_share is None else int(self.question_share * items + 1e-9),
        )

    @property
    def names_groups(self) -> bool:
        """Whether every answer gives a group's name."""
        return self.ask in ("label", "rule")

    @property
    def parents(self) -> bool | list[str]:
        """Whether an item may come out under a group's parent. A locked list has all that may."""
        return list(self.groups) if self.hierarchy and self.locked else self.hierarchy

    def expected_groups(self) -> int | None:
        return len(self.groups) if self.locked else self.n_groups
