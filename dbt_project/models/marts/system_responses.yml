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
