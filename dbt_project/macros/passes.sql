{#
    A build's two passes, which judgehouse calls with `dbt run-operation`. `dbt build` would make the same tables
    and run the same tests, but it spends 50 ms on every node, which is most of a small build.
    Both databases start empty, so there is nothing to back up, rename or drop.
#}
{% macro first_pass() %}
    {% do compress_lightly() %}
    {% do create_models(['staging', 'evidence']) %}
{% endmacro %}

{% macro second_pass() %}
    {% if var('is_partial', false) %}{% do compress_lightly() %}{% endif %}
    {% do create_models(['scoring', 'marts']) %}
    {% do run_tests() %}
{% endmacro %}

{# For a file that is dropped after the build. These methods cost more time than their smaller files save. #}
{% macro compress_lightly() %}
    {% do adapter.execute("set disabled_compression_methods = 'fsst,alp,alprd'") %}
{% endmacro %}

{% macro create_models(layers) %}
    {% set created = [] %}
    {% for node in graph.nodes.values() | sort(attribute='name') recursive %}
        {% if node.resource_type == 'model' and node.fqn[1] in layers and node.name not in created %}
            {% set inputs = graph.nodes.values() | selectattr('unique_id', 'in', node.depends_on.nodes) | list %}
            {% do loop(inputs) %}
            {% do log(node.name) %}
            {% do adapter.execute(creation_of(node)) %}
            {% do created.append(node.name) %}
        {% endif %}
    {% endfor %}
{% endmacro %}

{% macro creation_of(node) %}
    {% set relation = node.config.materialized ~ ' ' ~ node.relation_name %}
    begin;
    create {{ relation }} as (
    {{ render(node.raw_code) }}
    );
    {% if node.config.persist_docs and not var('is_partial', false) -%}
        comment on {{ relation }} is $doc${{ node.description }}$doc$;
        {% for column in node.columns.values() -%}
            comment on column {{ node.relation_name }}."{{ column.name }}" is $doc${{ column.description }}$doc$;
        {% endfor -%}
    {% endif -%}
    commit;
{% endmacro %}

{# Those in tests/, and those that the models' YAML files declare. #}
{% macro run_tests() %}
    {% set generic, checks = {'holds': test_holds, 'one_row_per': test_one_row_per}, [] %}
    {% for test in graph.nodes.values() if test.resource_type == 'test' %}
        {% if test.test_metadata %}
            {% set arguments = dict(test.test_metadata.kwargs, model=graph.nodes[test.attached_node].relation_name) %}
            {% set query = generic[test.test_metadata.name](**arguments) %}
        {% else %}
            {% set query = render(test.raw_code) %}
        {% endif %}
        {% do checks.append("insert into failed_tests select '" ~ test.name ~ "' from (\n" ~ query ~ "\n) limit 1;") %}
    {% endfor %}
    {% do log('tests') %}
    {% call statement('tests', auto_begin=false) %}
        create temp table failed_tests (name varchar);
        {{ checks | join }}
        select error('these failed: ' || string_agg(name, ', ')) from failed_tests having count(*) > 0
    {% endcall %}
{% endmacro %}
