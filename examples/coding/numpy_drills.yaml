# Coding problems, tested in the sandbox with their own pinned packages:
#   steelyard eval examples/coding/numpy_drills.yaml --model reference
version: 1-A
description: Four small NumPy functions, each judged by a few assertions.
license: Apache-2.0
citation: An example that ships with Steelyard.
tags: [coding, example]

source:
  path: problems.jsonl
  digest: sha256:d7d8ef85aef48cdab2edb8928258b4c6dc3c258a03202b784ca5eb5bb12dd49a
columns:
  target: solution
groups: [topic]

prompt: |
  {question}

  NumPy is imported as np. Give the function in one fenced block.
generation:
  temperature: 0
scorer:
  type: python
  packages: [python=3.12, numpy=2.1.3]
  preload: [numpy]
  setup: import numpy as np
  tests: "{tests}"
  timeout: 10s
