models:
  - name: build
    description: One row, about this file.
    columns:
      - { name: run_id, description: '{{ doc("run_id") }}' }
      - { name: built_at, description: '{{ doc("built_at") }}' }
      - name: version
        description: Of judgehouse.
      - name: store_format
        description: The raw store's format version.
      - name: fingerprint
        description: A hash of all that the build read, by which `run` knows that nothing is new.
      - name: benchmark_fingerprints
        description: The same for each benchmark, by which the next build knows what it can keep.
      - name: revisions
        description: Each benchmark's revision. It rises when the items, labels, verdicts or heads behind its answers change.
