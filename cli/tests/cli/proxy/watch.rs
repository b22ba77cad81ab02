//! Rules that change while the proxy runs.

use std::time::{Duration, Instant};

use serde_json::json;

use super::ends::{ALL, Ends, refund, text};
use crate::harness::Scratch;

#[test]
fn watched_rules_outlast_an_error_and_follow_their_file() {
    let scratch = Scratch::new();
    let change = |rules: &str, report: &str| {
        scratch.write("rules.txt", rules);
        let deadline = Instant::now() + Duration::from_secs(120);
        while !scratch.read("stderr").contains(report) {
            assert!(Instant::now() < deadline, "{}", scratch.read("stderr"));
            std::thread::sleep(Duration::from_millis(50));
        }
    };
    let mut ends = Ends::new(&scratch, ALL, &["--watch"]);
    ends.list();
    change("Any agent may call refnud.", "the old rules stay");
    assert_eq!(ends.runs(refund(1), text("done")), text("done"));
    change("Any agent may call lookup.", "the rules were reloaded");
    assert!(ends.stops(refund(1)).contains("No rule grants"));
    assert_eq!(ends.runs(json!({"name": "lookup"}), text("found")), text("found"));
}
