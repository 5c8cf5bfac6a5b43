"""What the caller says about a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tplink.errors import TplinkError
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
    own_features: bool = False  # whether to read node features from the graph's file
    declined: frozenset[str] = frozenset()  # the EXTRAS that the caller set to False, which need no note
    # For a file of further links: `weight` and `time` once more, whose columns this file may lack.
    if_present: Mapping[str, str | int | bool] = field(default_factory=dict)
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


def no_columns_error(label: str, options: ReadOptions) -> TplinkError:
    """Return the error for options that name a column, in a file that has none."""
    if options.needs_table:
        return TplinkError(f"{label} has no columns, so columns and where cannot apply to it")
    if options.time is not None:
        return TplinkError(f"{label} has no columns, and so no times; leave out --time (time=)")
    return TplinkError(f"{label} has no columns; for its own weights, pass --weight alone (weight=True)")
