"""On which error types do the systems differ?"""

from gec_study.cli.dashboard import main
from gec_study.reports.analyses import differences, per_type

if __name__ == "__main__":
    main(
        per_type.per_type_table,
        per_type.per_type_bars,
        per_type.per_type_heat_map,
        differences.by_type,
    )
