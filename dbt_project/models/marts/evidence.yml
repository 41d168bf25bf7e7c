models:
  - name: evidence
    description: "One row per item and expert: its judgments in both orders, made symmetric."
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: item_id, description: '{{ doc("item_id") }}' }
      - name: judge
        description: The judge.
      - { name: protocol, description: '{{ doc("protocol") }}' }
      - name: preference
        description: The mean of the two orders' scores. A swap negates it.
      - name: instability
        description: Half their difference, in size. NULL without both orders.
      - name: strength
        description: The preference's size.
      - name: damped
        description: preference * strength / (strength + instability).
      - name: probability
        description: The mean over its judgments.
      - name: is_skipped
        description: Whether the expert was left unasked on purpose.
