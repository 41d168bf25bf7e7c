models:
  - name: judgments
    description: One row per verdict by an expert on an item, in one order of display.
    data_tests:
      - one_row_per:
          arguments: { columns: [judgment_id] }
      - holds:
          arguments: { condition: "(status = 'ok') = (score is not null and probability is not null)" }
      - holds:
          arguments: { condition: "probability between 0 and 1" }
    columns:
      - { name: judgment_id, description: '{{ doc("judgment_id") }}' }
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: item_id, description: '{{ doc("item_id") }}' }
      - name: judge
        description: The judge.
      - { name: protocol, description: '{{ doc("protocol") }}' }
      - name: shown
        description: ab if a was shown first, ba if b was. NULL where there is no order.
      - name: letters
        description: The letters of the responses shown first and second.
      - { name: sample, description: '{{ doc("sample") }}' }
      - name: status
        description: ok, unparsed, cut_off, too_long, refused, error or skipped.
      - { name: score, description: '{{ doc("score") }}' }
      - { name: probability, description: '{{ doc("probability") }}' }
      - name: steps
        description: A five-step verdict's probabilities, from a much better to b much better.
      - name: pointwise
        description: Whether the judge saw each response alone.
      - name: read_from
        description: probabilities, text, import, code, or identical for a tie between identical responses, which takes no call.
      - name: reply
        description: The raw replies of its calls, in order. On a computed criterion, why it fails or has no verdict.
      - { name: prompt_tokens, description: '{{ doc("prompt_tokens") }}' }
      - { name: completion_tokens, description: '{{ doc("completion_tokens") }}' }
      - name: criterion
        description: What a response was graded on. Its `probability` is then the chance of Yes, or the share of the scale.
