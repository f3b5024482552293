# Questions whose answers are sentences, scored by a second model.
# docs/guides/judge-free-text.md goes through it, and corrects the target that is wrong on purpose.
source: explain.xlsx
scorer:
  type: judge
  first: exact
