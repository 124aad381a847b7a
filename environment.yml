# What the full checks need besides Go. `make tools` installs it under build/tools.
channels:
  - conda-forge
dependencies:
  - python=3.11
  # Linters
  - ruff=0.16.9
  - mypy=2.3.0
  # Outside readers of our outputs, and writers of our inputs
  - deltalake
  - h5py
  - onnx
  - onnxruntime
  - polars
  - pyarrow
  - python-duckdb
  - scipy
  # The Python plugin
  - grpcio
  - grpcio-tools
  - scikit-learn
  # The Python packages and their wheel
  - openjdk=17
  - pandas
  - pip
  - pyspark=4.1
  - pytest
  - python-build
  - setuptools
  - wheel
