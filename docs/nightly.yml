# Judges tonight's responses, and fails if the candidate is significantly worse than production.
#
# Set the repository variable JUDGEHOUSE_SOURCE to git+https://…/judgehouse@COMMIT, and the secret with your judge's key.
# Replace ./write-outputs.sh with your own script. A judge on your own network needs a runner there.
# A run that reaches --max-calls exits 0, and the gate then fails if under 90% of the pairs have a verdict.
# Do not commit store/. If GitHub evicts the cache, the next run pays for everything again.
name: Nightly judging

on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

# One run at a time, so that each starts from the store that the last one left.
concurrency: judgehouse

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install judgehouse
        env:
          SOURCE: ${{ vars.JUDGEHOUSE_SOURCE }}
        run: pip install "$SOURCE"

      - name: Restore the calls of earlier nights
        uses: actions/cache/restore@v4
        with:
          path: store
          key: judgehouse-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: judgehouse-

      - name: Write outputs/candidate.jsonl and outputs/production.jsonl
        run: ./write-outputs.sh

      - name: Judge
        id: judge
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: judgehouse run --no-prefect --max-calls 20000

      - name: Gate
        run: >-
          judgehouse compare candidate production --benchmark nightly --fail-if-worse --worst 3
          --format markdown >> "$GITHUB_STEP_SUMMARY"

      # A report is most wanted when the gate has failed.
      - name: Write the report
        if: ${{ !cancelled() && steps.judge.outcome == 'success' }}
        run: judgehouse report --benchmark nightly -o report.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.judge.outcome == 'success' }}
        with:
          name: report
          path: report.html

      # Also after a failure, since those calls were paid for.
      - name: Keep the calls
        if: ${{ always() && steps.judge.outcome != 'skipped' }}
        uses: actions/cache/save@v4
        with:
          path: store
          key: judgehouse-${{ github.run_id }}-${{ github.run_attempt }}
