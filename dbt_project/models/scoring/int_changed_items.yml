models:
  - name: int_changed_items
    description: One row per item whose judgments are not published as they now are.
