models:
  - name: themes
    description: One row per use of `themes` and theme that it found.
    data_tests:
      - one_row_per:
          arguments: { columns: [grouping_id, theme] }
    columns:
      - name: grouping_id
        description: The use of `themes`.
      - name: grouped_at
        description: When that was, in UTC.
      - name: is_latest
        description: Whether it is the last one for these systems.
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - { name: judge, description: '{{ doc("judge") }}' }
      - name: writer
        description: The judge whose model named and assigned the themes. NULL where none was needed.
      - { name: system, description: '{{ doc("system") }}' }
      - name: other_system
        description: The one that it lost to. NULL where these are failures of its own.
      - name: criterion
        description: The one that was asked about, if only one was.
      - name: theme
        description: Its name. A model wrote it, but for `other`, `no fault found`, `the call failed` and `fails CRITERION`.
      - name: failures
        description: How many failures or losses were assigned to it.
      - name: share
        description: That, as a share of all failures or losses.
      - name: n
        description: How many of the system's items have a verdict.
      - name: earlier_at
        description: The time of the grouping that it is set against.
      - name: earlier_failures
        description: The theme's count then.
      - name: earlier_n
        description: The n then.
      - name: finding
        description: "`new` if no earlier grouping had it, `growing` if its share of n rose significantly, or NULL."
