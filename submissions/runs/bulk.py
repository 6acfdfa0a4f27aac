"""Updating many rows, each with values of its own, in one statement."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL


def update_each(rows: QuerySet[Any], changes: Mapping[int, Mapping[str, Any]], **common: Any) -> None:
    """Apply each primary key's changes to its row, and `common` to them all.

    `bulk_update` builds an expression for every value, which costs as much as a statement for every row.
    """
    options, quote = rows.model._meta, connection.ops.quote_name
    parameters: dict[str, list[Any]] = defaultdict(list)
    for pk, values in changes.items():
        for name, value in values.items():
            parameters[name] += pk, options.get_field(name).get_db_prep_save(value, connection)

    def case(name: str) -> RawSQL:
        branches = " WHEN %s THEN %s" * (len(parameters[name]) // 2)
        column = quote(options.get_field(name).column)
        return RawSQL(f"CASE {quote(options.pk.column)}{branches} ELSE {column} END", parameters[name])

    rows.filter(pk__in=changes).update(**{name: case(name) for name in parameters}, **common)
