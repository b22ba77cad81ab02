//! What is known of statements, clauses and built-in functions. [`super::phrases`] says how a phrase is written.

/// The first words of a query, or of a statement about one.
pub(super) const QUERIES: &str = "select with values table from ( explain describe desc";

/// Statements that only show, and need not parse.
pub(super) const SHOWS: &[&str] = &["show", "describe/desc NAME", "checksum table", "list/ls @"];

/// Whole statements that only prepare for a query. `COMMIT` is none, as it would end a server's own read-only transaction.
pub(super) const PREPARES: &[&str] =
    &["set nocount on/off", "begin read only", "begin transaction/work read only", "start/set transaction read only"];

/// The first words of statements that are no reads, and destroy nothing without one of [`DANGERS`]. They need not parse.
pub(super) const KEEPS: &str = "abort alter analyse analyze attach backup begin check checkpoint close cluster comment \
    commit create deallocate deny detach discard flush grant insert listen load lock notify optimize pragma refresh reindex \
    release rename reset revoke rollback save savepoint set start undrop unlisten unlock use vacuum";

/// Words with which a statement that does not parse could destroy.
pub(super) const DANGERS: &str =
    "delete discard drop exec execute merge overwrite replace restore shutdown switch truncate update";

/// Words that make a write of a query, in any dialect.
pub(super) const WRITES: &str = "delete insert into merge pragma_optimize update";

/// Phrases that make a write of a query.
pub(super) const WRITING_PHRASES: &[&str] =
    &["next value for", "end/get/move conversation", "enable/disable trigger", "rename object/database"];

/// SQL Server needs no `;`, so in `SELECT 1 COMMIT` it sees no alias. `GO` ends a batch in its clients.
pub(super) const STATEMENT_WORDS: &str = "add alter backup begin checkpoint close commit create dbcc deallocate declare \
    deny drop dump exec execute go goto grant kill load open raiserror receive reconfigure restore revert revoke rollback save \
    send set setuser shutdown truncate updatetext use waitfor writetext";

/// The first words of other statements that are no reads, and may follow `EXPLAIN` or Snowflake's `->>`.
pub(super) const OTHER_STATEMENTS: &str = "call copy export get pragma put refresh remove replace rm undrop unset";

/// No statement starts after one of these.
pub(super) const BEFORE_OPERANDS: &str = ", ( = < > / % | and as between by distinct from having join not or \
    select then when where";

/// No statement has one of these for its second word, but for `DELETE FROM`.
pub(super) const AFTER_OPERANDS: &str = ", ) = < > end from";

/// Phrases of a query in which a statement's word starts none, with the place of that word.
pub(super) const NO_STATEMENTS: &[(&str, usize)] = &[
    ("for update", 1),
    ("for no key update", 3),
    ("character/char set", 1),
    ("first by NAME set", 3),
    ("cycle NAME set NAME using", 2),
    ("show open tables", 1),
    ("use index/key", 0),
    ("use hint/plan", 0),
    ("get/insert/replace/truncate (", 0),
    ("merge join/union", 0),
    ("| > drop/set/call", 2),
    ("show create table/view/function/procedure/trigger/event", 1),
];

/// Phrases whose second word is among [`DANGERS`], and destroys nothing by itself.
pub(super) const NO_DANGERS: &[&str] = &["on delete/update cascade/restrict/no/set/current_timestamp", "or replace"];

/// No query ends with one of these, or has one just before `,`, `)` or `WHERE`.
pub(super) const UNFINISHED: &str = ", = and by from join or select where";

/// Phrases that destroy wherever they stand, with the reason.
pub(super) const DESTROYS: &[(&[&str], &str)] = &[
    (&["drop table/database/schema/function/procedure/proc/trigger/view/sequence/user/login"], "a statement is a DROP"),
    (
        &["drop column/partition", "truncate partition", "discard tablespace"],
        "an ALTER TABLE drops a column or a partition",
    ),
    (
        &[
            "or replace table/database/schema/sequence/stage/stream",
            "or replace transient/dynamic/external/iceberg/hybrid/event table/database/schema",
            "or alter table",
            "restore database",
        ],
        "a statement replaces a table or a database",
    ),
    (&["insert overwrite", "load data overwrite"], "a statement overwrites every row"),
];

/// SQLite's pragmas that only read, whatever they are given.
pub(super) const READING_PRAGMAS: &str = "foreign_key_check foreign_key_list index_info index_list index_xinfo \
    integrity_check quick_check table_info table_list table_xinfo";

/// Those that only read when they are given nothing.
pub(super) const BARE_PRAGMAS: &str = "application_id auto_vacuum automatic_index busy_timeout cache_size cache_spill \
    collation_list compile_options data_version database_list defer_foreign_keys encoding foreign_keys freelist_count \
    function_list journal_mode journal_size_limit locking_mode max_page_count mmap_size module_list page_count page_size \
    pragma_list query_only read_uncommitted recursive_triggers schema_version secure_delete synchronous temp_store \
    threads trusted_schema user_version wal_autocheckpoint analysis_limit cell_size_check checkpoint_fullfsync fullfsync \
    hard_heap_limit soft_heap_limit ignore_check_constraints legacy_alter_table reverse_unordered_selects writable_schema";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Function {
    Reads,
    Writes,
    Destroys,
    /// It runs SQL or a program that it is given as text.
    Runs,
}

/// Built-in functions and those of usual extensions. A `*` stands for any ending, and the first row that fits counts.
pub(super) const FUNCTIONS: &[(Function, &str)] = &[
    (
        Function::Reads,
        "system$typeof system$clustering_* system$explain_* system$get_* system$show_* system$stream_has_data \
         system$pipe_status system$current_* system$estimate_* system$allowlist* pg_stat_get_* \
         pg_replication_origin_oid pg_replication_origin_progress",
    ),
    (Function::Destroys, "drop_chunks dropgeometrycolumn dropgeometrytable droptopology"),
    (
        Function::Runs,
        "dblink dblink_exec dblink_open dblink_send_query query_to_xml* ts_stat ts_rewrite crosstab* connectby xpath_table \
         pg_background_launch openquery openrowset opendatasource external_query sys_exec sys_eval eval \
         postgres_execute mysql_execute",
    ),
    // These are PostgreSQL's.
    (
        Function::Writes,
        "nextval setval pg_nextoid set_config pg_notify pg_advisory_* pg_try_advisory_* pg_cancel_backend pg_terminate_backend \
         pg_reload_conf pg_rotate_logfile* pg_promote pg_switch_* pg_backup_* pg_start_backup pg_stop_backup \
         pg_create_* pg_drop_* pg_copy_* pg_sync_* pg_log_* pg_logical_emit_message pg_logical_slot_get_* \
         pg_replication_slot_advance pg_replication_origin_* pg_wal_replay_* pg_stat_reset* pg_stat_statements_reset \
         autoprewarm_* pg_extension_config_dump set_limit dblink_cancel_query \
         pg_import_system_collations pg_restore_* pg_clear_* pg_file_write pg_file_rename pg_file_unlink \
         pg_truncate_visibility_map heap_force_* binary_upgrade_* brin_summarize_* brin_desummarize_range \
         gin_clean_pending_list lo_creat lo_create lo_import lo_export lo_unlink lo_put lo_from_bytea lo_truncate* \
         lowrite dblink_connect* addgeometrycolumn updategeometrysrid populate_geometry_columns create_hypertable \
         add_retention_policy add_compression_policy compress_chunk decompress_chunk create_distributed_table \
         schedule_in_database unschedule alter_job http_post http_put http_patch http_delete",
    ),
    // These are MySQL's, SQLite's and Snowflake's.
    (
        Function::Writes,
        "get_lock release_lock release_all_locks group_replication_* asynchronous_connection_failover_* \
         keyring_key_store keyring_key_remove keyring_key_generate audit_log_filter_* version_tokens_* \
         load_extension writefile edit fts3_tokenizer optimize getnextval system$*",
    ),
];

/// Those of [`FUNCTIONS`] that are none of PostgreSQL's, and are usual names of columns.
pub(super) const ALSO_COLUMNS: &str = "edit eval optimize";

/// Functions that run a text, and whose own name is too common to list without its schema.
pub(super) const RUNNING_PHRASES: &[&str] = &["cron . schedule (", "identifier (…) ("];

/// Clauses of `UPDATE` and `DELETE` that no grammar of the parser has, each with what stands in for it.
pub(super) const UNPARSED: &[(&str, &str)] = &[
    ("update low_priority ignore", "update"),
    ("update low_priority/ignore", "update"),
    ("update top (…) percent", "update"),
    ("update top (…)", "update"),
    ("delete top (…) percent", "delete"),
    ("delete top (…)", "delete"),
    ("option (…)", ""),
    ("where current of NAME", "where row_of_cursor"),
    ("+/-/* =", "="),
    ("not glob/match", "not like"),
    ("sounds like", "like"),
    ("between symmetric", "between"),
];
