models:
  - name: biases
    description: One row per measure of bias of a method.
    data_tests:
      - one_row_per:
          arguments: { columns: [benchmark, judge, kind, method, measure] }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: judge, description: '{{ doc("judge") }}' }
      - { name: kind, description: '{{ doc("kind") }}' }
      - { name: method, description: '{{ doc("method") }}' }
      - name: measure
        description: >-
          first_shown and letter_a: the share of verdicts for that side. order_dependent: the share of items
          whose verdict changes with the order. longer and lenient: how much more often than the labels it
          picks the longer response, or says correct, leaving ties out. Where an expert was skipped by early
          stopping, only labelled items count.
      - { name: n, description: '{{ doc("n") }}' }
      - name: value
        description: The measure.
      - { name: ci_low, description: '{{ doc("ci_low") }}' }
      - { name: ci_high, description: '{{ doc("ci_high") }}' }
      - name: unbiased
        description: What it would be with no bias.
