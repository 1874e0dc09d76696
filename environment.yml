# From this folder: conda env create -f environment.yml, then conda activate agent-course.
name: agent-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - pip
  - pip:
      # The `course` package with jupyterlab, ipywidgets, matplotlib, litellm, pytest and nbval,
      # at the versions that pyproject.toml pins.
      - -e .[all]
