models:
  - name: int_evidence
    description: One row per item and expert, in the text frame.
    data_tests:
      - one_row_per:
          arguments: { columns: [item_key, judge, protocol] }

unit_tests:
  - name: evidence_from_two_orders_one_order_and_failures
    model: int_evidence
    given:
      - input: ref('int_judgments')
        format: csv
        rows: |
          item_key,x_first,status,score,is_identical,is_pointwise
          1,true,ok,3,false,false
          1,false,ok,-1,false,false
          2,true,ok,1,false,false
          2,false,ok,-3,false,false
          3,true,ok,3,false,false
          3,false,cut_off,,false,false
          4,true,ok,3,false,false
          5,true,error,,false,false
          6,true,ok,3,true,false
    expect:
      format: csv
      # Item 2 is item 1 swapped. One order failed on 3, was never asked on 4, and 6 has identical responses.
      rows: |
        item_key,preference,instability,strength
        1,1,2,1
        2,-1,2,1
        3,1.5,,1.5
        4,3,,3
        5,,,
        6,0,,0

  - name: orders_that_disagree_damp_the_preference_and_a_swap_negates_it
    model: int_evidence
    given:
      - input: ref('int_judgments')
        format: csv
        rows: |
          item_key,x_first,status,score,probability,is_identical,is_pointwise
          1,true,ok,4,0.75,false,false
          1,false,ok,-2,0.375,false,false
          2,true,ok,2,0.625,false,false
          2,false,ok,-4,0.25,false,false
          3,true,ok,1,1,false,false
          3,false,ok,-4,0.25,false,false
          4,true,ok,-1,0,false,false
          4,false,ok,4,0.75,false,false
          5,true,ok,2,0.75,false,false
          5,false,ok,2,0.75,false,false
    expect:
      format: csv
      # Items 2 and 4 are 1 and 3 swapped. A written verdict stands beside log-odds on 3, so both count as verdicts.
      rows: |
        item_key,preference,instability,damped,probability
        1,1,3,0.25,0.5625
        2,-1,3,-0.25,0.4375
        3,0,1,0,0.5
        4,0,1,0,0.5
        5,2,0,2,0.75
