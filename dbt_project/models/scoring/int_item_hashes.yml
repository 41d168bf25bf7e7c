models:
  - name: int_item_hashes
    description: One row per item, with a hash of all that its rows in judgments, judgment_calls and evidence are made from.
