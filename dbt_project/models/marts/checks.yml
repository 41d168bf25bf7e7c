models:
  - name: checks
    description: One row per `check` and criterion, for the trend. Means and marks are on the criterion's scale.
    data_tests:
      - one_row_per:
          arguments: { columns: [check_id, criterion] }
    columns:
      - name: check_id
        description: Its id.
      - name: checked_at
        description: When, in UTC.
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: judge, description: '{{ doc("judge") }}' }
      - { name: method, description: '{{ doc("method") }}' }
      - { name: head_id, description: '{{ doc("head_id") }}' }
      - name: system
        description: The system that was checked.
      - name: criterion
        description: What was asked of its responses.
      - name: n
        description: Its responses, and the prompts that it left unanswered.
      - name: missing
        description: Those without a value, or with one that failed experts could change.
      - { name: coverage, description: '{{ doc("coverage") }}' }
      - name: judge_mean
        description: The mean of the judge's values.
      - name: adjustment
        description: >-
          labels if a random sample decided; errors if the judge's measured errors are allowed for; checks if a large
          judge's spot checks corrected a jury; else none.
      - name: labelled_prompts
        description: The prompts in that sample.
      - name: mean
        description: "The result: the share of Yes, or the mean on the scale."
      - { name: ci_low, description: '{{ doc("ci_low") }}' }
      - { name: ci_high, description: '{{ doc("ci_high") }}' }
      - name: mark
        description: What the mean was required to exceed, or to stay under where lower is better. For `all` it is the best value, 1 or 0.
      - name: is_met
        description: Whether this criterion's gate was met. NULL if it had none.
      - name: passed
        description: Whether all the gates of this check were met.
      - name: reason
        description: Why, in words.
      - name: slope
        description: The share of a true difference that the judge's values show. NULL if no labels measured it.
      - name: old_responses
        description: The system's responses that are no longer in their files, and were not counted.
      - name: slices_below
        description: The categories, or values of the column that was asked for, on which it is significantly on the wrong side of the mark.
      - name: failures
        description: The responses whose call failed. They count as the worst.
      - name: better
        description: "`lower` if that was the good end of the criterion, so that the mark is a ceiling, and else NULL."
      - name: look
        description: Which look at a growing set of labels this was. NULL without a `--require` gate, or without labels.
      - name: files_written_at
        description: When the oldest file with the system's responses was last written, in UTC. NULL if they came from no file.
      - name: latency_ms
        description: The system's median latency then. NULL if its responses have none.
      - name: cost
        description: The mean cost of one of its responses.
      - name: prompts_left_out
        description: How many prompts `--until-decided` did without. They are not in `n`. NULL without that flag.
