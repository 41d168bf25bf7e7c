models:
  - name: items
    description: One row per item.
    data_tests:
      - one_row_per:
          arguments: { columns: [benchmark, item_id] }
      - holds:
          arguments: { condition: "label in (-1, 0, 1)" }
      - holds:
          arguments: { condition: "split in ('selection', 'calibration', 'test')" }
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: item_id, description: '{{ doc("item_id") }}' }
      - name: kind
        description: pairs, answers or responses.
      - name: prompt
        description: What was asked. A conversation is written as a transcript.
      - name: context
        description: What both responses had at hand, such as retrieved text.
      - name: response_a
        description: A pair's first response in its file.
      - name: response_b
        description: Its second.
      - name: response
        description: The one response of an answer, or of an item that is graded by criteria.
      - name: reference_answers
        description: An answer's references.
      - name: context_a
        description: What only a had at hand.
      - name: context_b
        description: What only b had at hand.
      - name: system_a
        description: What wrote a.
      - name: system_b
        description: What wrote b.
      - name: system
        description: What wrote that one response.
      - { name: category, description: '{{ doc("category") }}' }
      - name: split
        description: selection, calibration or test.
      - name: label
        description: "1 for a or correct, -1 for b or incorrect, 0 for a tie, NULL for none. Labels by criteria are in `rubric_labels`."
      - name: votes
        description: How many votes the label is the majority of.
      - name: is_random_label
        description: Whether the label belongs to a random sample of its systems' items, and so may correct `compare`.
      - name: extra
        description: "The file's further columns, for slicing: `extra ->> 'name'`."
      - name: conversations
        description: The turns of those fields that are conversations.
      - name: prompt_id
        description: A hash of the prompt that it counts as. Items that share it meet, and are resampled together.
      - name: pairing_hash
        description: A hash of the items that have the same systems. A sheet is a sample of them until it changes.
      - name: benchmark_hash
        description: A hash of all the benchmark's items.
      - name: position
        description: The order in which items were added.
      - name: source
        description: The file that it came from.
      - name: style_leads
        description: From -1 to 1, how far a exceeds b in length; and where systems are named, in headers, lists and bold.
      - name: is_picked
        description: Whether `sheet --unsure` picked it. Such items are hard, so they do not measure a judge's slope.
      - name: thought_a
        description: What a's author thought before it answered. Judges see it only with `show_thoughts`.
      - name: thought_b
        description: What b's author thought.
      - name: thought
        description: The thought behind the one response.
      - name: judgments_hash
        description: Changes with the item's judgments. A build keeps their rows for as long as it stays.
      - name: split_id
        description: The hash by which its split, and a benchmark's `sample`, are drawn. It stays if `prompt_id` changes.
      - name: failure_a
        description: Why a is no answer, if its call failed.
      - name: failure_b
        description: Why b is none.
      - name: failure
        description: Why the one response is none.
      - name: has_failed
        description: Whether any of those is set. Such an item is never judged.
      - name: name_a
        description: What `compare` and `rank` call a's system. It is `system_a`, or a where a benchmark names no system.
      - name: name_b
        description: The same for b.
      - name: is_old
        description: Whether a response is no longer in the file that it came from. Leave such items out of a system's rate.
      - name: old_sides
        description: Which are, as a, b or ab. The one response of an answer is its a.
      - name: fingerprint
        description: A short hash of its texts. Those with the lowest are a jury's sample, and its spot checks.
      - name: time
        description: When it happened, in UTC. NULL if its row has no date that can be read.
