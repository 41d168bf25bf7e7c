models:
  - name: replaced_predictions
    description: >-
      One row per replaced item, criterion, judge and method. These labelled texts have left `items`, and still measure
      the judge. Unlabelled single responses that came with them are here too.
    columns:
      - { name: benchmark, description: '{{ doc("benchmark") }}' }
      - name: item_id
        description: The id that it had. In `items`, that id may now name other texts.
      - name: content_id
        description: A hash of its texts.
      - name: criterion
        description: NULL for pairs and answers.
      - { name: judge, description: '{{ doc("judge") }}' }
      - name: kind
        description: As in `predictions`.
      - name: method
        description: As in `predictions`.
      - name: head_id
        description: The head that gave the value, if one did.
      - name: split
        description: selection, calibration or test.
      - name: label
        description: As in `items`, or on a criterion as in `rubric_labels`.
      - name: value
        description: The `score` of `predictions`, or on a criterion the `value` of `rubric_predictions`.
      - name: grade
        description: As in `rubric_predictions`.
      - name: is_tied
        description: As in `rubric_predictions`.
      - name: is_covered
        description: As in `predictions`.
      - name: prompt_id
        description: As in `items`.
      - name: system
        description: What wrote it, if it is a single response.
      - name: position
        description: As in `items`.
      - name: characters
        description: The length of its responses.
      - name: length_lead
        description: From -1 to 1, how far a exceeds b in length.
      - name: is_picked
        description: As in `items`.
