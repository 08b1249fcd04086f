# What a job needs on any Ray cluster with Python 3.11 to 3.14. Submit from the repository's root.
working_dir: .
excludes: [.git, .venv*, docs, tests]

# All that bsemu depends on but Ray itself, which must stay the cluster's own.
pip:
  - charset-normalizer>=3.4
  - cloudpickle>=3.1,<4
  - fastexcel>=0.12
  - filelock>=3.16
  - jinja2>=3.1
  - llvmlite>=0.50,<0.51
  - msgpack>=1.1
  - numba>=0.68,<0.69
  - numpy>=2.2
  - pillow>=11
  - polars>=2.0
  - prometheus-client>=0.21
  - pydantic>=2.11
  - pyzmq>=27
  - rich>=14
  - scipy>=1.15
  - shapely>=2.1
  - tomli-w>=1.2
  - typer>=0.20
  - vl-convert-python>=1.9,<2
