models:
  - name: findings
    description: One row per finding of a condition's audit.
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: judge, description: '{{ doc("judge") }}' }
      - name: topic
        description: What it is about.
      - name: is_warning
        description: Whether it should give pause.
      - name: finding
        description: The finding, in words. One on a criterion begins with its name.
      - name: criterion
        description: The criterion that it is about. NULL if it holds for the whole condition.
