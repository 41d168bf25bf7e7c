{#
    A table or view in a database that each build starts empty. There is nothing to back up, rename or drop,
    which is most of the time that dbt's own materializations take on a small project.
#}
{% macro create_fresh(type) %}
    {% set relation = this.incorporate(type=type) %}
    {% call statement('main') -%}
        create {{ type }} {{ relation }} as (
        {{ compiled_code }}
        );
        {% if config.persist_relation_docs() -%}
            comment on {{ type }} {{ relation }} is $doc${{ model.description }}$doc$;
            {% for column in model.columns.values() -%}
                comment on column {{ relation }}."{{ column.name }}" is $doc${{ column.description }}$doc$;
            {% endfor -%}
        {% endif -%}
    {%- endcall %}
    {% do adapter.commit() %}
    {{ return({'relations': [relation]}) }}
{% endmacro %}

{% materialization fresh_table, default %}{{ return(create_fresh('table')) }}{% endmaterialization %}

{% materialization fresh_view, default %}{{ return(create_fresh('view')) }}{% endmaterialization %}
