use super::read;
use crate::truth::Truth::{self, False, True, Unknown};

fn expect(read_only: Truth, destructive: Truth, texts: &[&str]) {
    let found = texts.iter().map(|text| (text, read(text, None)));
    let wrong = found.filter(|(_, found)| (found.read_only.truth, found.destructive.truth) != (read_only, destructive));
    let wrong: Vec<_> = wrong.map(|(text, found)| format!("{text:?}: {found:?}")).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn queries_only_read() {
    expect(
        True,
        False,
        &[
            "SELECT 'DROP TABLE t; it''s', '', '''' FROM `a b`; select \"x\" from t limit 1, 2;",
            "WITH RECURSIVE a AS (SELECT 1 UNION ALL SELECT n + 1 FROM a) SELECT count(*) FILTER (WHERE n > $1) FROM a",
            "--note\n-----\nSELECT a::int, b #>> '{c}', d->>'e', ARRAY['f'] /* DELETE */ FROM t WHERE g ILIKE 'a\\_b' -- it's",
            "SELECT DISTINCT ON (a) a, truncate(b, 2) FROM t WHERE c > now() - INTERVAL '1 day' AND d = ? AND e = :e",
            "EXPLAIN ANALYZE SELECT 1",
            "SHOW TABLES",
            "DESCRIBE t",
            "VALUES (1)",
            "SET NOCOUNT ON; SELECT 1",
            "BEGIN READ ONLY; SELECT 1",
            "START TRANSACTION READ ONLY",
        ],
    );
}

#[test]
fn other_writes_are_neither() {
    expect(
        False,
        False,
        &[
            "INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 1",
            "SELECT * INTO b FROM a",
            "BEGIN READ ONLY; SELECT 1; COMMIT",
            "BEGIN READ ONLY, READ WRITE",
            "CREATE TABLE t (a int)",
            "WITH a AS (INSERT INTO t VALUES (1) RETURNING *) SELECT * FROM a",
            "SELECT 1 UNION (SELECT 2 INTO b)",
            "WITH a AS (DELETE FROM t WHERE id = 1 RETURNING *) SELECT * FROM a",
            "DELETE FROM t WHERE 1 = 1 AND id = 2",
            "DELETE FROM t WHERE 1 = 0 OR id IN (1, 2)",
            "UPDATE a SET x = 1 FROM b WHERE a.id = b.id",
            "DELETE FROM t WHERE false",
            "BEGIN; UPDATE t SET a = 1 WHERE NOT done; COMMIT",
            "DELETE FROM t WHERE a = 'b' || c",
            "ALTER TABLE t ADD a int",
            "ALTER TABLE t ALTER COLUMN a DROP NOT NULL",
        ],
    );
}

#[test]
fn what_takes_every_row_is_destructive() {
    expect(
        False,
        True,
        &[
            "DROP INDEX a",
            "drop function f",
            "UPDATE a JOIN b ON b.id = 1 SET a.n = 0 WHERE b.id = 1",
            "SELECT 1 END; DROP TABLE t",
            "TRUNCATE t",
            "DELETE/**/FROM t",
            "DELETE FROM t /* WHERE id = 1 */",
            "UPDATE t SET a = 1",
            "DELETE FROM t WHERE true",
            "DELETE FROM t WHERE id = 1 OR 'a' = 'a'",
            "DELETE FROM t WHERE (ID) = t.id",
            "DELETE FROM t WHERE NOT (id = 1 AND 1 = 0)",
            "DELETE FROM t WHERE EXISTS (SELECT 1)",
            "DELETE FROM t WHERE id IN (id)",
            "DELETE FROM t WHERE now() > '2000'",
            "DELETE FROM t WHERE (id = 1 OR 2 > 1) IS TRUE",
            "DELETE FROM t WHERE @a",
            "WITH a AS (DELETE FROM t RETURNING *) SELECT * FROM a",
            "EXPLAIN ANALYZE DELETE FROM t",
            "PREPARE a AS DELETE FROM t",
            "UPDATE t SET a = (SELECT b FROM u WHERE c = 1)",
        ],
    );
}

#[test]
fn dropping_a_column_or_a_partition_is_destructive() {
    let texts = ["ALTER TABLE t DROP COLUMN c", "alter table t add a int, drop c", "ALTER TABLE t DROP PARTITION (p)"];
    expect(Truth::False, Truth::True, &texts);
}

#[test]
fn what_dialects_dispute_is_unknown() {
    expect(
        Unknown,
        Unknown,
        &[
            "",
            "SELEC 1",
            "SELECT 1 /*!; DROP TABLE t */",
            "SELECT 'a\\'; DROP TABLE t; --'",
            "SELECT 1--1; DROP TABLE t",
            "SELECT 1 /* /* */; DROP TABLE t; -- */",
            "SELECT $$; DROP TABLE t; $$",
            "SELECT 1 -- a\r; DROP TABLE t",
            "SELECT a['b]; DROP TABLE t; --']",
            "SELECT * FROM",
            "SELECT $a('); DROP TABLE t; --')",
            "SELECT '\\', E'a'\n'\\''; DROP TABLE t; --'",
            "SELECT U&\"s\\0065tval\"('s', 1)",
            "SELECT 1 // '\n; DROP TABLE t; -- '",
            "SELECT '''a'b'''; DROP TABLE t; --'",
            "SELECT 'a\\' \\i wipe.sql '",
            "SELECT 1e+EXEC('a')",
            "FROM t |> CREATE TABLE u",
            "SELECT a #> '\n; DROP TABLE t; -- '",
            "SELECT `; DROP TABLE t; `",
            "SELECT 1 ---; DROP TABLE t",
        ],
    );
    expect(Unknown, False, &["SHOW CREATE TABLE t (a int)", "SELECT 2 COMMIT", "SELECT 1--get_lock\n('a', 1)"]);
    expect(
        False,
        Unknown,
        &["DELETE FROM t WHERE id = 1 || 1", "EXECUTE a", "DELETE FROM t #a WHERE id = 1", "SELECT 1 DELETE FROM t"],
    );
}

#[test]
fn bad_input_neither_overflows_the_stack_nor_blows_up() {
    let check = || {
        for piece in
            ["(", "(SELECT ", "NOT ", "CASE ", "CAST(", "a(", "ARRAY[", "INTERVAL ", "POSITION(", "1 IN (", "* FROM ("]
        {
            for count in [20, 45, 10_000] {
                assert_eq!(
                    read(&format!("SELECT {}, ,", piece.repeat(count)), None).read_only.truth,
                    Unknown,
                    "{piece}"
                );
            }
        }
        assert_eq!(read(&format!("DELETE FROM t WHERE {}1", "a = 1 OR ".repeat(20_000)), None).destructive.truth, True);
        assert_eq!(read(&format!("DELETE FROM t WHERE a = {}1", "1+".repeat(50_000)), None).destructive.truth, False);
        assert_eq!(read(&format!("{}SELECT 1", "SELECT 1 UNION ".repeat(10_000)), None).read_only.truth, True);
    };
    std::thread::Builder::new().stack_size(128 * 1024).spawn(check).unwrap().join().unwrap();
}

#[test]
fn each_changed_table_needs_a_filter() {
    expect(
        False,
        False,
        &[
            "UPDATE a, b SET a.x = b.x WHERE a.id = b.id",
            "UPDATE a AS l,b, (SELECT 1, 2) c SET l.x = 1, b.x = 2 WHERE l.id = b.id",
            "UPDATE a JOIN b USING (id, n) SET x = 1 WHERE b.n = 1",
            "DELETE a, b FROM a JOIN b ON a.id = b.id WHERE a.id = 1",
            "DELETE FROM t WHERE CURRENT OF c",
        ],
    );
    expect(
        False,
        True,
        &[
            "UPDATE a, b SET a.x = b.x",
            "UPDATE a, b SET a.x = b.x WHERE b.id = 1",
            "UPDATE a, b SET a.x = 1, b.x = 1 WHERE a.id = 1",
            "UPDATE a, b SET x = 1 WHERE a.id = 1",
            "UPDATE a JOIN b ON true SET b.x = 1 WHERE a.id = 1",
            "DELETE a, b FROM a, b WHERE a.id = 1",
            "CREATE OR ALTER TABLE t (a int)",
        ],
    );
}

#[test]
fn what_only_looks_like_a_query_is_no_read() {
    for text in [
        "SELECT ('SELECT nextval(''s'')'::text).crosstab2",
        "SELECT * FROM xpath_table('nextval(''s'')', 'doc', 't', '/a', 'true') AS x (a int8, b text)",
        "SELECT autoprewarm_dump_now()",
        "EXPLAIN PRAGMA foreign_keys = OFF",
        "EXPLAIN QUERY PLAN PRAGMA foreign_keys = 0",
        "SELECT $1EXEC('a')",
        "SELECT $-1.ENABLE TRIGGER ALL ON t",
    ] {
        assert_ne!(read(text, None).read_only.truth, True, "{text}");
    }
    expect(True, False, &["SELECT t.edit, t.eval, 1e3 FROM t", "PRAGMA writable_schema"]);
}
