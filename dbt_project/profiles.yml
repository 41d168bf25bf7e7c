# For a project's own models, judgehouse copies this project into store/build/dbt and runs dbt from there.
judgehouse:
  target: store
  outputs:
    store:
      type: duckdb
      path: ../warehouse.duckdb
      threads: 1
      config_options:
        storage_compatibility_version: v1.0.0
        autoinstall_known_extensions: false
        memory_limit: "{{ env_var('JUDGEHOUSE_MEMORY_LIMIT', '2GB') }}"
        preserve_insertion_order: false
        # No file that dbt writes outlives a crash. The warehouse is synced as it is published.
        fsync_mode: none
      plugins:
        - module: judgehouse.flows.build.dbt_commands
      attach:
        - { path: ../../raw.duckdb, alias: raw, read_only: true }
        - { path: ../scratch.duckdb, alias: scratch }
