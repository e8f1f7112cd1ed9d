"""The templates of the pages. Whatever they are given stays text."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from gec_study.reports.exhibits import Plot, Table
from gec_study.reports.output import widths

# In ems of a table's font: a printed page, and how much wider than Times a browser's font may be.
PRINTED_WIDTH, WIDER_FONT = 62, 1.3


def page_templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("gec_study.reports.output"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["printed_width"] = PRINTED_WIDTH
    templates.tests["plot"] = lambda exhibit: isinstance(exhibit, Plot)
    templates.filters["png"] = lambda plot: b64encode(plot.image("png")).decode()
    templates.filters["table_widths"] = _table_widths
    return templates


def _table_widths(table: Table) -> tuple[float, float]:
    """With text wrapped; and with each deviation under its mean as well."""
    whole = least = widths.total(widths.column_widths(table, widths.NARROWEST_WRAPPED))
    for column in zip(*table.typeset, strict=True):
        spreads = [cell.parts[1][0] for cell in column if " ± " in str(cell) and cell.parts[1:]]
        least -= min(map(widths.width, spreads), default=0)
    return WIDER_FONT * whole, WIDER_FONT * least
