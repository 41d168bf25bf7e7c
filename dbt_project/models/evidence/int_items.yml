models:
  - name: int_items
    description: One row per item that is neither old nor replaced. Only these may give a system's rate.
