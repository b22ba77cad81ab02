//! Each host's translation with no gate and no file behind it, for the fuzzer. No released build has this.

use clap::ValueEnum;

use super::event::Answer;
use super::{Host, payload};

/// Reads a payload as each event of each host, and writes each kind of answer to it.
pub fn translate_both_ways(json: &str) {
    let Ok(payload) = payload::parse(json) else { return };
    for host in Host::value_variants() {
        for (name, _) in host.events().iter().filter(|(name, _)| host.read(name, &payload).is_ok()) {
            let texts = [Answer::Block(json.to_owned()), Answer::Ask(json.to_owned())];
            for answer in texts.into_iter().chain([Answer::Proceed, Answer::Replace(payload.clone())]) {
                host.write(name, &payload, answer);
            }
        }
    }
}
