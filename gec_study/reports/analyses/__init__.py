"""Each function here takes a study's results, and yields the tables and figures that apply."""

# Copies of the scripts in dashboards/ import these from here.
from gec_study.reports.analyses.edits import corrections as corrections
from gec_study.reports.analyses.edits import per_type as per_type
from gec_study.reports.analyses.scores import differences as differences
from gec_study.reports.analyses.scores import overview as overview
from gec_study.reports.analyses.scores import precision_recall as precision_recall
from gec_study.reports.analyses.training import models as models
from gec_study.reports.analyses.training import pseudo_data as pseudo_data
from gec_study.reports.analyses.tuning import search as search
from gec_study.reports.analyses.tuning import sweeps as sweeps
