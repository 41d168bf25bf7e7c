{# What tokens cost at a row of the prices. Those read from the cache, or written to it, are among the prompt's. #}
{% macro cost_of_tokens(prompt, completion, cached='0', written='0') -%}
    ((
        ({{ prompt }} - {{ cached }} - {{ written }}) * prices.input_price
        + {{ cached }} * prices.cached_price
        + {{ written }} * prices.cache_write_price
        + {{ completion }} * prices.output_price
    ) / 1e6)
{%- endmacro %}

{# Whether a row of the prices covers a prompt of this length at this time. #}
{% macro is_price_for(prompt_tokens, moment) -%}
    (
        {{ moment }} >= prices.from_time and {{ moment }} < prices.until_time
        and {{ prompt_tokens }} > prices.over_tokens and {{ prompt_tokens }} <= prices.up_to_tokens
    )
{%- endmacro %}

{% macro is_price_for_call() -%}
    {{ is_price_for('coalesce(calls.prompt_tokens, calls.lost_prompt_tokens, 0)', 'calls.answered_at') }}
{%- endmacro %}

{# Of a row of `calls` that is joined to its row of `prices`, if it has one. A batch halves the price. #}
{% macro cost_of_call() -%}
    {% set priced = 'if(calls.batch_id is null, 1, 0.5) * ' ~ cost_of_tokens(
        billed('calls', 'prompt'),
        billed('calls', 'completion'),
        '(coalesce(calls.cached_tokens, 0) + coalesce(calls.lost_cached_tokens, 0))',
        '(coalesce(calls.cache_write_tokens, 0) + coalesce(calls.lost_cache_write_tokens, 0))'
    ) -%}
    case
        when calls.is_cost_reported then calls.cost
        when {{ billed('calls', 'prompt') }} + {{ billed('calls', 'completion') }} is null then null
        when {{ billed('calls', 'prompt') }} = 0 then 0
        when prices.is_own then {{ priced }}
        else coalesce(calls.cost, {{ priced }})
    end
{%- endmacro %}

{# NULL if any is unknown. A sum of decimals is the same in every order. #}
{% macro total_cost(cost) -%}
    case when count({{ cost }}) = count(*) then sum({{ cost }}::decimal(38, 15))::double end
{%- endmacro %}

{# A call's prompt or completion tokens over all its requests. NULL if it was answered and nothing was counted. #}
{% macro billed(calls, part) -%}
    (
        coalesce({{ calls }}.{{ part }}_tokens, if({{ calls }}.finish_reason in ('stop', 'length'), null, 0))
        + coalesce({{ calls }}.lost_{{ part }}_tokens, 0)
    )
{%- endmacro %}
