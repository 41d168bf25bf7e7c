models:
  - name: head_experts
    description: One row per expert of a frozen head.
    data_tests:
      - one_row_per:
          arguments: { columns: [head_id, member, protocol] }
    columns:
      - { name: head_id, description: '{{ doc("head_id") }}' }
      - { name: member, description: '{{ doc("member") }}' }
      - { name: protocol, description: '{{ doc("protocol") }}' }
      - name: protocol_version
        description: A hash of the protocol's prompts and decoding. NULL if imported.
      - name: is_needed
        description: Whether the chosen head reads it.
      - name: accuracy
        description: On the development items that it judged.
      - name: weight
        description: "In `stack`: the log-odds that a sure and steady verdict adds."
      - name: routed
        description: "In `route`: the share of development items sent to it."
      - name: is_inverted
        description: Whether it is below chance and `stack` reads it backwards.
      - name: blend_weight
        description: What a sure verdict of it adds in `blend`.
