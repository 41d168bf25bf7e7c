models:
  - name: criteria
    description: One row per criterion of a rubric benchmark.
    data_tests:
      - one_row_per:
          arguments: { columns: [benchmark, criterion] }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: criterion, description: '{{ doc("criterion") }}' }
      - name: question
        description: What is asked of each response.
      - name: scale_low
        description: The lowest step. NULL for pass or fail.
      - name: scale_high
        description: The highest step.
      - name: threshold
        description: The chance of Yes above which a response passes, or below which if lower is better. NULL unless the settings give one.
      - name: position
        description: Its place in the settings, from 1.
      - name: better
        description: "Which end is the good one: higher or lower. NULL if the settings do not say, which counts as higher."
      - name: is_computed
        description: Whether code decides it. Its verdicts then have the judge `computed` and the method `baer`.
