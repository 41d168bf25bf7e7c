{#
    A text for matching: no case, accents, punctuation or English articles, and single spaces. Scripts that
    write no spaces get one around each character. A text that would vanish, such as "A", is only lowered.
#}
{% macro normalised(text) -%}
    {%- set bare = "regexp_replace(strip_accents(lower(" ~ text ~ ")), '\\p{P}', '', 'g')" -%}
    {%- set spaced = "regexp_replace(" ~ bare ~ ", '[\\p{Han}\\p{Hiragana}\\p{Katakana}\\p{Thai}]', ' \\0 ', 'g')" -%}
    coalesce(
        nullif(array_to_string(list_filter(
            regexp_split_to_array({{ spaced }}, '[\s\p{Z}]+'), lambda word: word not in ('', 'a', 'an', 'the')
        ), ' '), ''),
        lower(trim({{ text }}))
    )
{%- endmacro %}

{# From -1 to 1: how much more of something a has than b. #}
{% macro lead_of(a, b) -%}
    (({{ a }} - {{ b }}) / greatest({{ a }} + {{ b }}, 1))
{%- endmacro %}

{% macro markup_lead(pattern) -%}
    {{ lead_of(
        "len(regexp_extract_all(response_a, '" ~ pattern ~ "'))", "len(regexp_extract_all(response_b, '" ~ pattern ~ "'))"
    ) }}
{%- endmacro %}
