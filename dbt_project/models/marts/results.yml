models:
  - name: results
    description: One row per `compare` or `check`, with its question and its words. Its figures are in `comparisons` or `checks`.
    data_tests:
      - one_row_per:
          arguments: { columns: [result_id] }
    columns:
      - name: result_id
        description: The `comparison_id` or `check_id`.
      - name: recorded_at
        description: When, in UTC.
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: judge, description: '{{ doc("judge") }}' }
      - { name: method, description: '{{ doc("method") }}' }
      - name: system
        description: The system that was asked about.
      - name: other_system
        description: The one that it was compared with. NULL for a check.
      - name: criterion
        description: The one that a comparison was on, if any.
      - name: slice_by
        description: What `--by` named.
      - name: settings
        description: The other flags, and the criteria as they were then, as JSON.
      - name: revision
        description: That of the benchmark's data. The answer is out of date if `build.revisions` has another.
      - name: verdict
        description: The answer's first line.
      - name: reason
        description: Its second.
      - name: details
        description: The lines after those.
      - name: next_step
        description: What it advised.
      - name: is_favourable
        description: Whether the verdict is clearly for the system or against it. NULL if it is neither.
