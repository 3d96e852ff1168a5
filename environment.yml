# From this folder: conda env create -f environment.yml && conda activate evalkit
name: evalkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - distributed>=2024.8
  - hypothesis>=6.100
  - ipywidgets>=8.1
  - jinja2>=3.1
  - joblib>=1.4
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - matplotlib-base>=3.9
  - mypy>=1.11
  - nbconvert-core>=7.16.6
  - nbval>=0.11
  - netcdf4>=1.7
  - numpy>=2.2
  - openpyxl>=3.1
  - pandas>=3.0
  - papermill>=2.6
  - pyarrow>=18
  - pytest>=8
  - pytest-xdist>=3.6
  - pyyaml>=6
  - ruff>=0.6
  - scikit-learn>=1.5
  - scipy>=1.14
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - xarray>=2025.1
  - pysindy>=2.1
  - pip
  # PyPI has jaxlib wheels for Windows too, so JAX and what builds on it come from there.
  - pip:
      - jax>=0.10
      - optax>=0.2.8
      - playwright>=1.45
      - reservoirpy>=0.4
      - scoringrules>=0.8
      - -e .
