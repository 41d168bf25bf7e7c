models:
  - name: rubric_labels
    description: One row per response and criterion that has a label.
    data_tests:
      - one_row_per:
          arguments: { columns: [benchmark, item_id, criterion] }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: item_id, description: '{{ doc("item_id") }}' }
      - { name: criterion, description: '{{ doc("criterion") }}' }
      - name: label
        description: "The annotators' mean on a scale. Else their majority: 1 for Yes, 0 for No, NULL for an even split."
      - name: votes
        description: Each annotator, with their label.
      - name: is_random_label
        description: Whether it belongs to a random sample of its system's responses that is complete on this criterion.
