{#
    For each group: n, mean, ci_low, ci_high and p_value, with the prompt as the unit.
    This only sums. `estimate` is the Python of heads/statistics, which flows/build/passes.py lends to DuckDB.
#}
{% macro mean_by_prompt(relation, keys, value, is_share='true') -%}
    select {{ keys }}, n, mean, estimate[1] as ci_low, estimate[2] as ci_high, estimate[3] as p_value
    from (
        select
            {{ keys }},
            sum(size)::bigint as n,
            sum(total) / n as mean,
            estimate(
                [n, count(*), n, sum(total), sum(squares), sum(size * size), sum(total * total), sum(total * size)],
                {{ is_share }}
            ) as estimate
        from (
            select {{ keys }}, count(*) as size, sum({{ value }})::double as total, sum(pow({{ value }}, 2)) as squares
            from {{ relation }}
            where {{ value }} is not null
            group by {{ keys }}, prompt_key
        ) as prompt_totals
        group by {{ keys }}
    ) as sums
{%- endmacro %}

{# The same for a value that is no share, such as a difference. One prompt gives no interval. #}
{% macro difference_by_prompt(relation, keys, value) -%}
    {{ mean_by_prompt(relation, keys, value, 'false') }}
{%- endmacro %}

{# For each group of scored rows: how its verdicts fell, and its accuracy with n, coverage and interval. #}
{% macro accuracy_by(relation, keys) -%}
    select
        {{ keys }}, n, correct, wrong, tied, missing,
        mean as accuracy, 1 - missing / n as coverage, ci_low, ci_high
    from ({{ mean_by_prompt(relation, keys, 'credit') }}) as means
    inner join (
        select
            {{ keys }},
            count(*) filter (where verdict = label) as correct,
            count(*) filter (where verdict = -label) as wrong,
            count(*) filter (where verdict = 0) as tied,
            count(*) filter (where verdict is null) as missing
        from {{ relation }}
        group by {{ keys }}
    ) as outcomes using ({{ keys }})
{%- endmacro %}
