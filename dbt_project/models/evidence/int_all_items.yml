models:
  - name: int_all_items
    description: >-
      One row per item, without its texts, with its split and its label in the text frame. It has the old and the
      replaced items too, which measure the judge.
    data_tests:
      - one_row_per:
          arguments: { columns: [item_key] }
