models:
  - name: int_scored
    description: One row per prediction on an item with a decisive label, and one for the oracle.
    data_tests:
      - one_row_per:
          arguments: { columns: [item_key, judge, kind, method] }

unit_tests:
  - name: a_tie_earns_half_and_no_evidence_nothing
    model: int_scored
    given:
      - input: ref('int_all_items')
        format: csv
        rows: |
          item_key,label
          1,-1
          2,0
      - input: ref('int_predictions')
        format: csv
        rows: |
          item_key,kind,method,score
          1,protocol,wrong,2
          1,protocol,tied,0.0000000001
          1,protocol,missing,
          1,head,right,-0.1
          2,head,right,1
    expect:
      format: csv
      rows: |
        method,credit
        wrong,0
        tied,0.5
        missing,0
        right,1
        oracle,0.5
