"""Have the correctors trained for long enough?"""

from gec_study.cli.dashboard import main
from gec_study.reports.analyses import models

if __name__ == "__main__":
    main(models.training_curves)
