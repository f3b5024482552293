# A team's own charts, asked and judged as ChartQA's are:
#   steelyard eval examples/charts/team_charts.yaml --model reference
extends: chartqa
version: 1-A
description: Six questions about two charts of made-up figures.
license: Apache-2.0
citation: An example that ships with Steelyard.
tags: [charts, example]

source:
  path: questions.csv
  digest: sha256:9d3758280f86735fdc4bb7b04fc0fc4b4d208935f0358c66038be796f4f9b5fa
columns:
  also_accepted: also
  cluster: image
groups: [kind]
