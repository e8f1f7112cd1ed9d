"""Which systems beat their baseline by more than noise?"""

from gec_study.cli.dashboard import main
from gec_study.reports.analyses import differences, overview, precision_recall

if __name__ == "__main__":
    main(overview.main_results, differences.overall, precision_recall.precision_recall)
