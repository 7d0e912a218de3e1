"""Make frozen records in numbers."""

from collections.abc import Callable
from dataclasses import field, fields, make_dataclass
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")


def quick_maker(record: Callable[P, T]) -> Callable[P, T]:
    """Makes what a frozen dataclass with slots does, in less than half the time.

    Freezing costs a call for each field, so a twin that is not frozen is filled in, and then changes its class.
    """

    def become_frozen(twin: Any) -> None:
        twin.__class__ = record

    own = [(one.name, one.type, field(default=one.default)) for one in fields(cast(Any, record))]
    return cast(Any, make_dataclass("Twin", own, slots=True, namespace={"__post_init__": become_frozen}))
