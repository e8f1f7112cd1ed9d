# Python and spaCy's English model, which pip cannot supply. Everything else is in pyproject.toml.
name: gec-study
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - spacy-model-en_core_web_sm=3.8.0
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
