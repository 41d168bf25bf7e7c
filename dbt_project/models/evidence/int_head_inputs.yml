models:
  - name: int_head_inputs
    description: One row per item of a condition, with all that heads may know of it, but for its labels.
