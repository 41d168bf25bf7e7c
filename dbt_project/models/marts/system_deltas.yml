models:
  - name: system_deltas
    description: "One row per system under a method: how far it departs from the labels, on the same items."
    data_tests:
      - one_row_per:
          arguments: { columns: [benchmark, judge, kind, method, system] }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: judge, description: '{{ doc("judge") }}' }
      - { name: kind, description: '{{ doc("kind") }}' }
      - { name: method, description: '{{ doc("method") }}' }
      - { name: system, description: '{{ doc("system") }}' }
      - name: is_own_family
        description: Whether the system is of the judge's family, or a member's.
      - name: win_rate
        description: Its share of the method's verdicts, with ties as halves. For answers, the share judged correct.
      - name: label_win_rate
        description: By the labels.
      - { name: n, description: '{{ doc("n") }}' }
      - name: delta
        description: win_rate - label_win_rate.
      - { name: ci_low, description: '{{ doc("ci_low") }}' }
      - { name: ci_high, description: '{{ doc("ci_high") }}' }
