models:
  - name: stg_computed
    description: One row per current response and computed criterion, with the names of its expert.
