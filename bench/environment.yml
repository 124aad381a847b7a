# The peers. `make bench` installs them under build/peers.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - catboost
  - fastapi
  - httptools
  - lightgbm
  - matplotlib-base
  - pandas
  - polars
  - pyarrow
  - pytorch-cpu
  - scikit-learn
  - uvicorn
  - uvloop
  - vowpalwabbit
  - wrk
  - setuptools<81 # vowpalwabbit imports pkg_resources
