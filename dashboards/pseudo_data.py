"""What is in the pseudo data, and does mixing architectures help?"""

from gec_study.cli.dashboard import main
from gec_study.reports.analyses import pseudo_data

if __name__ == "__main__":
    main(pseudo_data.edit_pairs, pseudo_data.combinations)
