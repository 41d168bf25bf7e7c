models:
  - name: head_gates
    description: One row per challenge in a head's selection, in out-of-fold accuracy on development data.
    data_tests:
      - one_row_per:
          arguments: { columns: [head_id, position] }
    columns:
      - { name: head_id, description: '{{ doc("head_id") }}' }
      - name: position
        description: The challenge's turn, from 1.
      - name: challenger
        description: The head that challenged.
      - name: holder
        description: The head that it had to beat.
      - name: challenger_accuracy
        description: The challenger's accuracy.
      - name: holder_accuracy
        description: The holder's.
      - name: gain
        description: Their difference, which must exceed `needed_gain`.
      - name: standard_error
        description: Of that paired difference.
      - name: selection_gain
        description: The gain on the selection split.
      - name: calibration_gain
        description: The gain on the calibration split.
      - name: margin
        description: What both of those must reach, if anything.
      - name: passed
        description: Whether the challenger took over.
      - name: needed_gain
        description: One standard error; against `blend`, up to two, and at least 1.5 points.
