models:
  - name: spot_checks
    description: One row per target of each random item on which a large judge has checked a jury.
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: item_id, description: '{{ doc("item_id") }}' }
      - { name: judge, description: The jury. }
      - { name: criterion, description: NULL for pairs and answers. }
      - name: jury_verdict
        description: 1 for a or Yes, 0 for b or No, and a half for a tie. On a scale, a share of it.
      - { name: verdict, description: "The large judge's, likewise." }
