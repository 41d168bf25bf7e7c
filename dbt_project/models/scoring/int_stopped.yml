models:
  - name: int_stopped
    description: One row per expert that was skipped on some item of a benchmark, so that only labelled items show it fairly.
