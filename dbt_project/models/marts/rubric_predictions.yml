models:
  - name: rubric_predictions
    description: One row per response, criterion and method. Every value is out of sample.
    data_tests:
      - one_row_per:
          arguments: { columns: [benchmark, item_id, criterion, judge, kind, method] }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: item_id, description: '{{ doc("item_id") }}' }
      - { name: criterion, description: '{{ doc("criterion") }}' }
      - { name: judge, description: '{{ doc("judge") }}' }
      - { name: kind, description: '{{ doc("kind") }}' }
      - { name: method, description: '{{ doc("method") }}' }
      - name: split
        description: selection, calibration or test.
      - name: label
        description: "The annotators' mean on a scale. Else their majority: 1 for Yes, 0 for No, NULL for an even split."
      - name: value
        description: On the scale, or the chance of Yes. NULL without a verdict on this criterion.
      - name: head_id
        description: The frozen head. For `baer` it is NULL where that is the plain mean, and so not validated.
      - name: passes
        description: For pass or fail, whether the verdict is the good answer. That is No where lower is better.
      - name: is_covered
        description: Whether every expert that the method reads gave a verdict.
      - name: is_yes
        description: For pass or fail, whether the verdict is Yes. It compares with `label`.
      - name: grade
        description: "What rates are the mean of: the judge's own verdict as 1 for Yes or 0, or its own grade on the scale."
      - name: is_tied
        description: For pass or fail, whether that verdict was exactly at the cut. A tie passes under neither direction.
