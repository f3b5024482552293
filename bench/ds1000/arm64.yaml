# The versions of packages.txt from PyPI's wheels, because conda-forge has no such TensorFlow for Arm.
# This is no benchmark. It is here to make the linux/arm64 part of packages.lock:
#
#     steelyard fetch arm64.yaml --write-lock arm64.lock --platform linux/arm64
source: none.jsonl
scorer:
  type: python
  packages: [python=3.10]
  pypi:
    - numpy==1.26.4
    - pandas==1.5.3
    - matplotlib==3.8.4
    - scipy==1.12.0
    - scikit-learn==1.4.0
    - seaborn==0.13.2
    - statsmodels==0.14.1
    - xgboost==2.0.3
    - gensim==4.3.2
    - tensorflow==2.16.1
    - torch==2.3.1
    - pyyaml==6.0.3
    - zstandard  # conda-forge's packages bring it, and a warm-up imports it
    # Dependencies that answers reach, at the versions that x86 has.
    - keras==3.11.2
    - pyparsing==3.3.2
    - python-dateutil==2.9.0.post0
    - pytz==2026.3.post1
    - smart-open==8.0.1
    - threadpoolctl==3.6.0
