//! Keeps `schemas/` equal to what the code gives. `CEDARGATE_UPDATE=1 cargo test` writes it anew.

use std::path::Path;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use crate::cedar::schema::BASE_SCHEMA;
use crate::draft::manifest::Manifest;

/// Each file of `schemas/`, with its text.
fn published() -> Vec<(&'static str, String)> {
    vec![
        ("base.cedarschema", BASE_SCHEMA.to_owned()),
        ("draft.schema.json", json_schema::<Manifest>()),
        ("log.schema.json", json_schema::<crate::log::LogLine>()),
        ("proof.schema.json", json_schema::<crate::analysis::record::Record>()),
    ]
}

/// The schema of what a type is written as.
fn json_schema<T: JsonSchema>() -> String {
    let schema = SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>();
    format!("{:#}\n", schema.as_value())
}

#[test]
fn the_published_schemas_are_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../schemas");
    for (name, text) in published() {
        if std::env::var_os("CEDARGATE_UPDATE").is_some() {
            std::fs::write(folder.join(name), &text).unwrap();
        }
        let is_current = std::fs::read_to_string(folder.join(name)).is_ok_and(|file| file.lines().eq(text.lines()));
        assert!(is_current, "schemas/{name} is stale; run the tests with CEDARGATE_UPDATE=1");
    }
}
