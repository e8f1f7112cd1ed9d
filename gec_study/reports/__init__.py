"""Tables, figures and the report, made from `StudyResults`. contents.py lists them."""
