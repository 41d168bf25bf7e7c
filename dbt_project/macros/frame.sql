{# From the text frame to the canonical one. Adding 0 turns a negative zero into a plain one. #}
{% macro canonical(value, sign) -%}
    ({{ value }} * {{ sign }} + 0)
{%- endmacro %}

{% macro canonical_probability(probability, sign) -%}
    (case when {{ sign }} = 1 then {{ probability }} else 1 - {{ probability }} end)
{%- endmacro %}

{# 1, -1, 0 for a tie, or NULL for a missing score. #}
{% macro verdict(score) -%}
    (case when abs({{ score }}) < 1e-9 then 0 else sign({{ score }}) end)
{%- endmacro %}

{# The kinds of method that users see. Scoring has further ones, for ablations and members of panels. #}
{% macro published_kinds() -%}
    ('protocol', 'baseline', 'pool', 'head', 'bound')
{%- endmacro %}

{# It is made from the text frame, so a swap leaves it as it is. #}
{% macro judgment_id(items, judgments) -%}
    'judgment-' || left(md5(concat_ws(
        chr(31), {{ items }}.benchmark, {{ items }}.item_id, {{ items }}.content_id, {{ judgments }}.judge,
        {{ judgments }}.protocol, {{ judgments }}.x_first, {{ judgments }}.letters, {{ judgments }}.sample
    )), 24)
{%- endmacro %}

{% macro fingerprint(content_id) -%}
    ('0x' || right({{ content_id }}, 10))::bigint
{%- endmacro %}
