models:
  - name: rubric_systems
    description: One row per system under a criterion, a method and an adjustment. The labels appear as judge `labels`.
    data_tests:
      - one_row_per:
          arguments: { columns: [benchmark, criterion, judge, method, adjustment, system] }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: criterion, description: '{{ doc("criterion") }}' }
      - { name: judge, description: '{{ doc("judge") }}' }
      - { name: method, description: '{{ doc("method") }}' }
      - name: adjustment
        description: none, errors (allowing for the judge's measured errors) or labels (corrected by a random sample of them).
      - name: system
        description: What wrote the responses, or `default` for those that name none.
      - { name: n, description: '{{ doc("n") }}' }
      - { name: coverage, description: '{{ doc("coverage") }}' }
      - name: mean
        description: "The mean value: on the scale, or the chance of Yes."
      - { name: ci_low, description: '{{ doc("ci_low") }}' }
      - { name: ci_high, description: '{{ doc("ci_high") }}' }
