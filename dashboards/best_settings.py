"""Which settings score best on dev, and which of them matter?"""

from gec_study.cli.dashboard import main
from gec_study.reports.analyses import search, sweeps

if __name__ == "__main__":
    main(search.surface, sweeps.sweeps, search.history, search.importance)
