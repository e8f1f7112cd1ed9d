"""What does the winner do that its baseline does not?"""

from gec_study.cli.dashboard import main
from gec_study.reports.analyses import corrections, models

if __name__ == "__main__":
    main(corrections.coincidence, corrections.case_studies, models.confidence)
