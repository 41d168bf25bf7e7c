models:
  - name: int_scored_by_split
    description: The rows of int_scored, once for each split that they count in.
