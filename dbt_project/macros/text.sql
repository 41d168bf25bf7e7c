{#
    A text for matching: no case, Latin accents, punctuation or English articles, single spaces, and one spelling of
    each number. Signs, the marks inside a number, percent and sharp signs are no punctuation. Scripts that
    write no spaces get one around each character. A text that would vanish, such as "The", is only lowered.
#}
{% macro normalised(text) -%}
    {%- set steps = [
        ('[⁄∕]', '/'), ('ς', 'σ'), ('[\\x{FE00}-\\x{FE0F}]', ''), ('♯', '#'), ('½', ' 1/2'), ('¼', ' 1/4'), ('¾', ' 3/4'), ('⅓', ' 1/3'), ('⅔', ' 2/3'),
        ('\\\\[dt]?frac\\{(\\d+)\\}\\{(\\d+)\\}', '\\1/\\2'),
        ('\\\\(?:boxed|text)\\{|\\$(-?[\\d.,/]*\\d)\\$', '\\1'),
        ('[\\p{Han}\\p{Hiragana}\\p{Katakana}\\p{Thai}][\\p{M}ﾞﾟ]*', ' \\0 '),
        ('(^|[\\s\\p{Z}\\p{Ps}\\p{S}\\p{Pi}:,*_"]|\\de)[-–－](\\p{Sc}?\\.?\\d)', '\\1−\\2'),
        ('−(\\p{Sc})', '\\1−'),
        ('(\\d)[\\p{Pd}−]\\b', '\\1 '),
        ('\\b[,\\x{202F}\\x{2009}](\\d{3})\\b', '\\1'),
        ('(\\d)\\s*(?:%|per ?cent\\b)', '\\1% '),
        ('(\\d) ?(\\p{Sc})($|[^\\d ]| \\D)', '\\1\\2\\3'),
        ('(\\p{Sc}) (\\d)', '\\1\\2'),
        ('(−?\\d[\\d.,]*)(\\p{Sc})', '\\2\\1'),
        ('[\\p{Ps}\\p{Pe}=]', ' \\0 '),
        ('(\\d+(?:[./:,]\\d+)+|\\B\\.\\d+|%|׳|\\b[a-gj]#)|[\\p{P}`]', '\\1'),
        ('(^|[\\s\\p{Sc}−])\\+?\\.(\\d)', '\\10.\\2'),
        ('(^|\\s)\\+(\\d)', '\\1\\2'),
    ] -%}
    {#- One expression: DuckDB would compile a step's patterns again for every later step that names it. -#}
    {%- set spaced -%}
        lower({{ without_article_a(plain_latin(text)) }})
        {%- for pattern, replacement in steps %}.regexp_replace('{{ pattern }}', '{{ replacement }}', 'g'){% endfor %}
    {%- endset -%}
    coalesce(nullif(array_to_string(list_transform(
        list_filter(regexp_split_to_array({{ spaced }}, '[\s\p{Z}]+'), lambda word: word not in ('', 'an', 'the')),
        lambda word: {{ one_spelling('word') }}
    ), ' '), ''), lower(trim({{ text }})))
{%- endmacro %}

{#
    A text in one Unicode form, with ASCII for its full-width twins, and Latin letters without accents. Other scripts'
    marks are part of the spelling. So is the accent in a word of two letters, such as "má" or "où".
#}
{% macro plain_latin(text) -%}
    {%- set wide, narrow = [], [] -%}
    {%- for code in range(33, 127) -%}
        {%- set _ = wide.append('%c' % (code + 65248)), narrow.append('%c' % code) -%}
    {%- endfor -%}
    case
        when strlen({{ text }}) = length({{ text }}) then {{ text }}
        else array_to_string(list_transform(
            regexp_extract_all(
                translate(nfc_normalize({{ text }}), '{{ wide | join }}', '{{ narrow | join | replace("'", "''") }}'),
                '\p{Latin}(?:\p{P}?\p{Latin}|\p{M})*|\P{Latin}+'
            ),
            lambda run: if(regexp_matches(run, '^\p{Latin}') and length(run) != 2, strip_accents(run), run)
        ), '')
    end
{%- endmacro %}

{#
    A text without the article "a", which is one that a word follows. It is a letter, and stays, after a noun such as
    "vitamin", as a capital inside a sentence that is no title, and before what no article comes before.
#}
{% macro without_article_a(text) -%}
    {%- set letter = '\ue000' -%}
    {%- set steps = [
        ('(?i)\\b((?:vitamins?|hepatitis|influenza|type|class|grade|group|option|series?) +)a\\b', '\\1' ~ letter),
        ('([\\p{L}\\p{N}] +)A( +\\p{Ll})', '\\1' ~ letter ~ '\\2'),
        ('(?i)\\ba( +(?:(?:is|was|are|has|and|or|to|of|in|vs|because)\\b(?:[^-]|$)|[a-z](?:[ ,]|\\.?$)))', letter ~ '\\1'),
        ('(?i)\\ba( +(?:(?:flat|sharp|major|minor|positive|negative)\\W*)+$)', letter ~ '\\1'),
        ('(^|[\\s\\p{Z}\\p{Ps}\\p{Pi}"\'\'*_—])[Aa][ \\p{Zs}]+([\\p{L}\\p{N}\\p{Sc}\\p{Pi}"\'\'*_])', '\\1\\2'),
        (letter, 'a'),
    ] -%}
    {{ 'regexp_replace(' * steps | length }}{{ text }}
    {%- for pattern, replacement in steps %}, '{{ pattern }}', '{{ replacement }}', 'g'){% endfor %}
{%- endmacro %}

{# A word that is a number, as a decimal with no needless zeros. Digits stay text, so long numbers lose none. #}
{% macro one_spelling(word) -%}
    {%- set names = 'zero one two three four five six seven eight nine ten eleven twelve'.split() -%}
    {%- set signed = "replace(" ~ word ~ ", '−', '-')" -%}
    regexp_replace(regexp_replace(
        coalesce(case
            when regexp_full_match({{ word }}, '−?\d{1,9}/[1-9]\d{0,8}')
                then try_cast(split_part({{ signed }}, '/', 1) as double) / try_cast(split_part({{ word }}, '/', 2) as double)
            when regexp_full_match({{ word }}, '−?\d(\.\d+)?e[+−]?\d{1,2}') then try_cast({{ signed }} as double)
            else list_position({{ names }}, {{ word }}) - 1
        end::varchar, {{ signed }}),
        '^(\p{Sc}?-?)0*(\d+)(?:(\.\d*[1-9])0*|\.0+)?(%?)$', '\1\2\3\4'
    ), '^-0$', '0')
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

{# The number under a key of a JSON object, whatever the key's case and punctuation. Most rows lack even `word`. #}
{% macro number_in(object, word, folded_key) -%}
    case when contains(lower({{ object }}), '{{ word }}') then try_cast(replace(nullif(regexp_extract(
        ({{ object }} ->> '$.*')[
            list_position([regexp_replace(lower(k), '[\W_]+', '', 'g') for k in json_keys({{ object }})], '{{ folded_key }}')
        ],
        '^\s*(\d+(\.\d+|,\d{1,2}|,\d{4,})?([eE][+-]?\d{1,2})?|0,\d+)\s*$', 1
    ), ''), ',', '.') as double) end
{%- endmacro %}
