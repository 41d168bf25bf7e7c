models:
  - name: comments
    description: One row per comment that came with a label.
    data_tests:
      - one_row_per:
          arguments: { columns: [benchmark, item_id, criterion, annotator] }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: item_id, description: '{{ doc("item_id") }}' }
      - name: criterion
        description: The one that was labelled with it. NULL if there were several, or the benchmark has none.
      - name: annotator
        description: Who wrote it, if that is known.
      - name: comment
        description: Why the label was given.
      - name: is_swapped
        description: Whether its author saw this pair's b as A, as on about half of a sheet.
