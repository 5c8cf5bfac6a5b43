"""What the caller says about a file."""

from collections.abc import Sequence
from dataclasses import dataclass

from tplink.runtime.memory import Memory


@dataclass(frozen=True)
class ReadOptions:
    """The options of `load`, which describes them. None leaves a matter to be worked out from the file."""

    format: str | None = None
    bipartite: bool | None = None
    columns: Sequence[str | int] | None = None
    where: Sequence[str] = ()
    labels: bool = True
    directed: bool | None = None
    weight: str | int | bool | None = None  # never False
    time: str | int | bool | None = None  # never False
    time_format: str | None = None
    part: str | None = None
    sep: str | None = None
    header: bool | None = None
    comments: bool | None = None
    encoding: str = "utf-8"
    memory: Memory = None

    @property
    def needs_table(self) -> bool:
        """Whether an option picks the ends or the rows, which only a table of links allows."""
        return self.columns is not None or bool(self.where)

    @property
    def names_columns(self) -> bool:
        """Whether an option refers to a column or an attribute, which a matrix or a list does not have."""
        return self.needs_table or self.time is not None or not (self.weight is None or self.weight is True)
