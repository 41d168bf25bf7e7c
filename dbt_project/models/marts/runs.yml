models:
  - name: runs
    description: One row per command that called a model or built.
    data_tests:
      - one_row_per:
          arguments: { columns: [run_id] }
    columns:
      - { name: run_id, description: '{{ doc("run_id") }}' }
      - name: command
        description: run, build, predict and so on.
      - name: status
        description: succeeded, waiting (for a batch), capped, failed or interrupted.
      - name: message
        description: Why, if it did not succeed.
      - name: started_at
        description: In UTC.
      - name: finished_at
        description: In UTC. NULL if it was killed.
      - name: calls
        description: The calls that it made.
      - name: failed_calls
        description: How many of them failed.
      - { name: prompt_tokens, description: '{{ doc("prompt_tokens") }}' }
      - { name: completion_tokens, description: '{{ doc("completion_tokens") }}' }
      - { name: cost, description: '{{ doc("cost") }}' }
      - name: versions
        description: Of judgehouse and its main libraries.
      - name: settings
        description: The settings that it ran under.
      - name: lost_tokens
        description: Those of its tokens that went on discarded replies and on requests that got none.
      - name: benchmarks
        description: Those on which it had something to judge. NULL if there was none, or it is older than format 12 of the store.
      - name: judges
        description: The judges that it asked about them.
