models:
  - name: comparisons
    description: One row per `compare`, for the trend.
    data_tests:
      - one_row_per:
          arguments: { columns: [comparison_id] }
      - holds:
          arguments: { condition: "wins + ties + losses + missing = n" }
    columns:
      - name: comparison_id
        description: Its id.
      - name: compared_at
        description: When, in UTC.
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: judge, description: '{{ doc("judge") }}' }
      - { name: method, description: '{{ doc("method") }}' }
      - { name: head_id, description: '{{ doc("head_id") }}' }
      - name: system
        description: The system whose win rate it gives.
      - { name: other_system, description: '{{ doc("other_system") }}' }
      - name: n
        description: The items on which the two meet, and the prompts that only one of them answered.
      - name: wins
        description: Those that the judge gives to the system. Here and in the next two, a label overrules the judge.
      - name: ties
        description: Those that it ties.
      - name: losses
        description: Those that it gives to the other.
      - name: missing
        description: Those without a verdict, or with one that failed experts could change.
      - { name: coverage, description: '{{ doc("coverage") }}' }
      - name: judge_win_rate
        description: By the judge alone.
      - name: adjustment
        description: >-
          style if that was asked for; else labels if a random sample corrected it; else checks if a large judge's spot
          checks did; else none.
      - name: labelled_prompts
        description: The prompts in that sample.
      - name: win_rate
        description: "The result: corrected, if it could be."
      - { name: ci_low, description: '{{ doc("ci_low") }}' }
      - { name: ci_high, description: '{{ doc("ci_high") }}' }
      - name: labels_to_settle
        description: How many more would settle it, 8 times in 10. 0 if it is settled; NULL if all would not.
      - name: gate
        description: The gates that were asked for.
      - name: passed
        description: Whether all were met.
      - name: reason
        description: Why, in words.
      - name: basis
        description: "What the gates read: the judge, or the labels once their sample is large enough."
      - name: slope
        description: The share of a true lead that the judge's verdicts show. NULL if no labels measured it.
      - name: length_ratio
        description: The system's characters over the other's.
      - name: style_win_rate
        description: By the judge, at equal length and formatting. NULL if the styles hardly overlap.
      - name: old_responses
        description: The system's responses that are no longer in their files, and were not counted.
      - name: prompts_needed
        description: So many let an equal system pass the margin 8 times in 10.
      - name: worse_slices
        description: The categories, or values of the column that was asked for, on which it is significantly worse.
      - name: criterion
        description: On a rubric benchmark, the criterion on which they were compared.
      - name: failures
        description: The items on which the call for `system`'s response failed. They are among its losses.
      - name: other_failures
        description: Those on which only the other system's did. They are among the missing.
      - name: better
        description: "`lower` if that was the good end of the criterion, and else NULL."
      - name: look
        description: Which look at a growing set of labels this was. NULL without a `--require` gate, or without labels.
      - name: files_written_at
        description: When the oldest file with the system's responses was last written, in UTC. NULL if they came from no file.
      - name: other_files_written_at
        description: The same for the other system.
      - name: unmet_gates
        description: Those of the gates that were not met, each taken alone.
      - name: candidates
        description: How many systems were set against `other_system` at once. The gate allows for that number.
      - name: standing
        description: "Among several: best, tied if it cannot be told from the best, or behind. NULL for a lone candidate, or if its verdicts tell nothing."
      - name: latency_ms
        description: The system's median latency then. NULL if its responses have none.
      - name: cost
        description: The mean cost of one of its responses.
      - name: other_latency_ms
        description: The same for the other system.
      - name: other_cost
        description: Likewise.
      - name: prompts_left_out
        description: How many prompts `--until-decided` did without. They are not in `n`. NULL without that flag.
