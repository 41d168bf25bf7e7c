models:
  - name: system_responses
    description: One row per benchmark and system, with how many responses its files have given.
    data_tests:
      - one_row_per:
          arguments: { columns: [benchmark, system] }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - name: system
        description: Its name.
      - name: responses
        description: Those that are still in their files.
      - name: old_responses
        description: Those that are not, and decide nothing.
      - name: latency_ms
        description: The median of its current responses' column `latency_ms`, without failed calls. NULL if none has one.
      - name: latency_p95_ms
        description: The latency that 95% of them stay within.
      - name: cost
        description: The mean of their column `cost`.
