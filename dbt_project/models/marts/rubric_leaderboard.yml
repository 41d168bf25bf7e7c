models:
  - name: rubric_leaderboard
    description: One row per criterion, method and split. The method `annotator` is one annotator against the others.
    data_tests:
      - one_row_per:
          arguments: { columns: [benchmark, criterion, judge, kind, method, split] }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: criterion, description: '{{ doc("criterion") }}' }
      - { name: judge, description: '{{ doc("judge") }}' }
      - { name: kind, description: '{{ doc("kind") }}' }
      - { name: method, description: '{{ doc("method") }}' }
      - { name: split, description: '{{ doc("split") }}' }
      - name: n
        description: How many responses have a label.
      - name: coverage
        description: The share of them that have a value. The figures are over those.
      - name: spearman
        description: The rank correlation with the labels, on a scale.
      - { name: spearman_low, description: '{{ doc("ci_low") }}' }
      - { name: spearman_high, description: '{{ doc("ci_high") }}' }
      - name: pearson
        description: The linear correlation with the labels, on a scale.
      - { name: pearson_low, description: '{{ doc("ci_low") }}' }
      - { name: pearson_high, description: '{{ doc("ci_high") }}' }
      - name: rmse
        description: The root mean squared error, in steps of the scale.
      - { name: rmse_low, description: '{{ doc("ci_low") }}' }
      - { name: rmse_high, description: '{{ doc("ci_high") }}' }
      - name: accuracy
        description: The share of right verdicts, for pass or fail.
      - { name: accuracy_low, description: '{{ doc("ci_low") }}' }
      - { name: accuracy_high, description: '{{ doc("ci_high") }}' }
      - name: balanced_accuracy
        description: The mean of the accuracies on passes and on fails. Chance is a half.
      - { name: balanced_accuracy_low, description: '{{ doc("ci_low") }}' }
      - { name: balanced_accuracy_high, description: '{{ doc("ci_high") }}' }
      - name: auc
        description: The chance that a response labelled Yes has a higher value than one labelled No.
      - { name: auc_low, description: '{{ doc("ci_low") }}' }
      - { name: auc_high, description: '{{ doc("ci_high") }}' }
      - name: kappa
        description: Cohen's kappa, for pass or fail.
      - { name: kappa_low, description: '{{ doc("ci_low") }}' }
      - { name: kappa_high, description: '{{ doc("ci_high") }}' }
