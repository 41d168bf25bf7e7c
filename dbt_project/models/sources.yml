sources:
  - name: raw
    description: The raw store, attached read-only. Its columns are explained in ingest/store/migrations.
    database: raw
    schema: main
    tables:
      - name: batches
      - name: calls
      - name: checks
      - name: comments
      - name: comparisons
      - name: computed
      - name: draws
      - name: grades
      - name: groupings
      - name: heads
      - name: history
      - name: imports
      - name: item_themes
      - name: items
      - name: labels
      - name: models
      - name: old_responses
      - name: outputs
      - name: readings
      - name: reasons
      - name: result_cases
      - name: result_slices
      - name: results
      - name: runs
      - name: splits
      - name: texts

  - name: settings
    description: What the settings say, written before the first pass.
    database: scratch
    schema: settings
    tables:
      - name: build
      - name: changed_benchmarks
      - name: changed_runs
      - name: criteria
      - name: current_experts
      - name: judges
      - name: kinds
      - name: panel_members
      - name: prices
      - name: published_heads
      - name: published_items
      - name: random_labels
      - name: replaced_items
      - name: systems

  - name: fitted
    description: What Python gave, written between dbt's passes.
    database: scratch
    schema: fitted
    tables:
      - name: conditions
      - name: frontier
      - name: needs
      - name: predictions
      - name: rankings
      - name: rubric_agreement
      - name: rubric_leaderboard
      - name: rubric_predictions
      - name: rubric_systems
      - name: shares
      - name: spot_checks
