models:
  - name: batches
    description: One row per file of requests that was submitted to a provider, as the last build knew it.
    data_tests:
      - one_row_per:
          arguments: { columns: [batch_id] }
    columns:
      - name: batch_id
        description: Our name for it, which its calls have too.
      - name: run_id
        description: The run that submitted it.
      - name: judge
        description: The judge whose calls it has.
      - name: provider_id
        description: The provider's name for it.
      - name: status
        description: The provider's word, such as in_progress, completed, failed, expired or cancelled.
      - name: requests
        description: How many it has.
      - name: answered
        description: How many of them were answered, and are stored.
      - name: max_cost
        description: The most that it can cost. NULL without a price.
      - name: submitted_at
        description: In UTC.
      - name: collected_at
        description: In UTC. NULL while it is open.
      - name: message
        description: Why it failed, in the provider's words.
