# Questions whose answers are sentences, scored by a second model.
# docs/guides/judge-free-text.md goes through it, and corrects the target that is wrong on purpose.
version: 1-A
license: Apache-2.0
citation: An example that ships with Steelyard.
source: explain.xlsx
scorer:
  type: judge
  first: exact
