models:
  - name: calls
    description: >-
      One row per model call, outdated ones too: its last attempt. Its messages are in `call_messages`.
    data_tests:
      - one_row_per:
          arguments: { columns: [call_id] }
      - holds:
          arguments: { condition: "finish_reason in ('stop', 'length', 'too_long', 'refused', 'error')" }
    columns:
      - { name: call_id, description: '{{ doc("call_id") }}' }
      - name: model
        description: The model's name.
      - name: engine
        description: server, transformers or vllm; code for a system's function or command.
      - name: model_identity
        description: Its revision, precision, chat template and thinking mode.
      - name: message_parts
        description: Each message's role, and the ids of its parts in `texts`.
      - name: labels
        description: The labels whose probabilities were asked for; empty if text was.
      - name: max_tokens
        description: The budget for text.
      - name: temperature
        description: The sampling temperature.
      - { name: sample, description: '{{ doc("sample") }}' }
      - name: reply
        description: The text that came back.
      - name: label_logprobs
        description: Each label's log-probability, its spellings summed. One that a server did not list has an upper bound.
      - name: top_logprobs
        description: The tokens and log-probabilities as they came.
      - name: finish_reason
        description: stop, length, too_long, refused or error.
      - name: error
        description: What went wrong, or why it was refused.
      - { name: prompt_tokens, description: '{{ doc("prompt_tokens") }}' }
      - { name: completion_tokens, description: '{{ doc("completion_tokens") }}' }
      - name: attempts
        description: In how many runs it was attempted.
      - { name: run_id, description: '{{ doc("run_id") }}' }
      - name: answered_at
        description: When the reply came, in UTC.
      - name: cached_tokens
        description: Those of `prompt_tokens` that came from the provider's cache.
      - name: thinking_tokens
        description: Those of `completion_tokens` that went on thought, where the server says.
      - name: lost_prompt_tokens
        description: Of its other requests that may be billed, such as a discarded reply or a timeout.
      - name: lost_completion_tokens
        description: Likewise. A request that got no reply counts for its whole budget.
      - name: cache_write_tokens
        description: Those of `prompt_tokens` that were written to the provider's cache.
      - name: served_model
        description: The model that answered, as the server named it in its reply.
      - { name: cost, description: '{{ doc("cost") }}' }
      - name: latency_ms
        description: How long the reply took. For a local model, it counts from the start of its batch.
      - name: returned
        description: All that a system's function or command returned.
      - name: batch_id
        description: The batch that finished it, at half the price. NULL if none did.
