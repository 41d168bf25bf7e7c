models:
  - name: result_cases
    description: One row per response in a recorded answer's worst cases, as it was then. It is deleted with its item.
    data_tests:
      - one_row_per:
          arguments: { columns: [result_id, position, is_other] }
    columns:
      - name: result_id
        description: The `comparison_id` or `check_id`.
      - name: position
        description: From 0, with the worst first.
      - name: is_other
        description: Whether this is the other system's response. Such a row has only its item and that text.
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: item_id, description: '{{ doc("item_id") }}' }
      - name: criterion
        description: In a check, the one that the row is about.
      - name: category
        description: That of the item.
      - name: probability
        description: In a comparison, the judge's chance of a win.
      - name: by_label
        description: In a comparison, whether it is a loss only by its label.
      - name: value
        description: In a check, the judge's value, or the label if that is better.
      - name: prompt
        description: What was asked.
      - name: response
        description: What was answered, or why the call failed.
      - name: reason
        description: The judge's reason, or that of a computed criterion, if there is one.
      - name: reason_by
        description: The judge that wrote it. NULL where no model did.
      - name: is_reason_contrary
        description: Whether the judge went on from that reason to another verdict than the one that counts.
