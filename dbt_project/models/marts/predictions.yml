models:
  - name: predictions
    description: One row per item and method of a condition. Every one is out of sample.
    data_tests:
      - holds:
          arguments: { condition: "probability between 0 and 1" }
      - holds:
          arguments: { condition: "(score is null) = (probability is null)" }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: item_id, description: '{{ doc("item_id") }}' }
      - { name: judge, description: '{{ doc("judge") }}' }
      - name: kind
        description: "The sort of method: protocol, baseline, pool or head."
      - { name: method, description: '{{ doc("method") }}' }
      - name: split
        description: "The item's: selection, calibration or test."
      - { name: score, description: '{{ doc("score") }}' }
      - { name: probability, description: '{{ doc("probability") }}' }
      - { name: head_id, description: '{{ doc("head_id") }}' }
      - name: is_covered
        description: Whether it has a verdict that no failed or unasked expert could change. Stopping early leaves it true.
