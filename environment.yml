# From the checkout: conda env create -f environment.yml && conda activate doe-suite
name: doe-suite
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pytorch>=2.9
  - cloudpickle
  - filelock
  - jinja2
  - joblib
  - matplotlib-base
  - numpy
  - pandas
  - pillow
  - pooch
  - psutil
  - pydantic>=2.7
  - rich
  - ruamel.yaml
  - scikit-learn
  - scipy
  - seaborn-base
  - statsmodels
  - pip
  - pip:
      - --editable .
