"""A rubric benchmark's part of the step between dbt's passes. `fits` has its order."""
