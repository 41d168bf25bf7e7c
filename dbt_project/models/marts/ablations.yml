models:
  - name: ablations
    description: "One row per condition and split: the accuracy of parts of the procedure."
    data_tests:
      - one_row_per:
          arguments: { columns: [benchmark, judge, split] }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: judge, description: '{{ doc("judge") }}' }
      - { name: split, description: '{{ doc("split") }}' }
      - { name: n, description: '{{ doc("n") }}' }
      - name: stack
        description: "`stack` alone."
      - name: with_routing
        description: When only `route` may replace it.
      - name: baer
        description: The whole.
      - name: without_inversion
        description: "`stack` without the experts that are below chance, if there are any."
      - name: blend
        description: "`blend` alone, which is where `baer` starts."
      - name: baer_paper
        description: The paper's procedure, which starts from `stack`.
