models:
  - name: result_slices
    description: One row per slice of a recorded answer.
    data_tests:
      - one_row_per:
          arguments: { columns: [result_id, position] }
    columns:
      - name: result_id
        description: The `comparison_id` or `check_id`.
      - name: position
        description: From 0, with the worst first.
      - name: criterion
        description: In a check, the one that the row is about.
      - name: slice
        description: The value of the column `slice_by`, or else the category.
      - name: n
        description: Its items, and its unanswered prompts.
      - name: wins
        description: As in `comparisons`. NULL for a check, as are the next two and `win_rate`.
      - name: ties
        description: As in `comparisons`.
      - name: losses
        description: As in `comparisons`.
      - name: missing
        description: Those without a verdict.
      - name: win_rate
        description: In a comparison, the slice's figure.
      - name: mean
        description: In a check, the slice's figure.
      - { name: ci_low, description: '{{ doc("ci_low") }}' }
      - { name: ci_high, description: '{{ doc("ci_high") }}' }
      - name: finding
        description: Whether it is significantly worse, or why it could not be tested.
      - name: is_drop
        description: Whether a day or a week is significantly worse than those before it. NULL where that was not tested.
