models:
  - name: unpaired_outputs
    description: One row per output and system that has none to meet it. `compare` counts these prompts as missing.
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - name: system
        description: The system that answered.
      - name: other_system
        description: The one that did not.
      - name: prompt_id
        description: A hash of the prompt.
      - name: category
        description: That of the output.
      - name: extra
        description: Its further columns, as JSON.
