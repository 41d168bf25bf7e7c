models:
  - name: int_development_labels
    description: One row per item and target that has a label outside the test split. These are all the labels that a fit reads.
