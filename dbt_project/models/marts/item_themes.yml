models:
  - name: item_themes
    description: One row per failure or loss in the last use of `themes` for its systems, unless its texts have changed since.
    data_tests:
      - one_row_per:
          arguments: { columns: [benchmark, item_id, system, other_system] }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: item_id, description: '{{ doc("item_id") }}' }
      - { name: system, description: '{{ doc("system") }}' }
      - name: other_system
        description: The one that it lost to. NULL where this is a failure of its own.
      - name: criterion
        description: The first that it fails, or the one that it lost on.
      - name: theme
        description: As in `themes`.
      - name: reason
        description: What the theme was chosen by.
      - name: reason_by
        description: The judge that wrote that. NULL where no model did.
