models:
  - name: reasons
    description: One row per reason that `--reasons` or `themes` asked a judge for. It is model-written, and counts in no verdict.
    data_tests:
      - holds:
          arguments: { condition: "reason != ''" }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: item_id, description: '{{ doc("item_id") }}' }
      - name: judge
        description: The one that wrote it.
      - name: terms_id
        description: A hash of its model's name, the question and the guidelines. Only reasons under today's are shown.
      - name: shown
        description: For a pair, the order of the responses. The reason calls the first one A.
      - name: reason
        description: What the judge wrote.
      - name: probability
        description: By the verdict that it gave next, that a wins, or of Yes, or a share of the scale. NULL if it gave none.
