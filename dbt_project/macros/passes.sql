{#
    The SQL of a build's two passes, as JSON. judgehouse asks for it with `dbt run-operation`, keeps it, and runs it.
    `dbt build` would make the same tables and run the same tests, but it takes seconds to start, and 50 ms for
    every node. Both databases start empty, so there is nothing to back up, rename or drop.

    So a model's text may not depend on the store or the environment. What differs between builds is in the source
    `settings`, or is a DuckDB variable that has no value under `dbt build`.
#}
{% macro render_passes() %}
    {% set first, second = [], [] %}
    {% do add_models(first, ['staging', 'evidence']) %}
    {% do add_models(second, ['scoring']) %}
    {% do add_models(second, ['marts']) %}
    {% do second.append({'name': 'tests', 'sql': all_tests(), 'comments': ''}) %}
    {% do log(tojson([first, second])) %}
{% endmacro %}

{% macro add_models(steps, layers) %}
    {% set added = [] %}
    {% for node in graph.nodes.values() | sort(attribute='name') recursive %}
        {% if node.resource_type == 'model' and node.fqn[1] in layers and node.name not in added %}
            {% set inputs = graph.nodes.values() | selectattr('unique_id', 'in', node.depends_on.nodes) | list %}
            {% do loop(inputs) %}
            {% do steps.append({'name': node.name, 'sql': creation_of(node), 'comments': comments_on(node)}) %}
            {% do added.append(node.name) %}
        {% endif %}
    {% endfor %}
{% endmacro %}

{% macro creation_of(node) -%}
    create {{ node.config.materialized }} {{ node.relation_name }} as (
    {{ render(node.raw_code) }}
    )
{%- endmacro %}

{% macro comments_on(node) -%}
    {% if node.config.persist_docs -%}
        comment on {{ node.config.materialized }} {{ node.relation_name }} is $doc${{ node.description }}$doc$;
        {% for column in node.columns.values() -%}
            comment on column {{ node.relation_name }}."{{ column.name }}" is $doc${{ column.description }}$doc$;
        {% endfor -%}
    {% endif -%}
{%- endmacro %}

{# Those in tests/, and those that the models' YAML files declare. #}
{% macro all_tests() -%}
    {% set generic = {'holds': test_holds, 'one_row_per': test_one_row_per} -%}
    create temp table failed_tests (name varchar);
    {% for test in graph.nodes.values() if test.resource_type == 'test' -%}
        insert into failed_tests select '{{ test.name }}' from (
        {% if test.test_metadata -%}
            {% set arguments = dict(test.test_metadata.kwargs, model=graph.nodes[test.attached_node].relation_name) -%}
            {{ generic[test.test_metadata.name](**arguments) }}
        {% else -%}
            {{ render(test.raw_code) }}
        {% endif -%}
        ) limit 1;
    {% endfor -%}
    select error('these failed: ' || string_agg(name, ', ')) from failed_tests having count(*) > 0
{%- endmacro %}
