//! The rules file that a project starts with.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::install::save;
use super::project::{Failure, RULES};

/// The rules that `cedargate hook install` starts a project with.
pub const STARTER_RULES: &str = include_str!("starter.txt");

/// The SHA-256 of each earlier starter text. Those held their rules in full, so no fix could reach them.
const EARLIER: [&str; 7] = [
    "9cd2983c4221d325b24e7faa2dab6acad001a9f5467bbf21819fd96461c9e892",
    "662218bfa836309d5a6df504ec809925ee12e86876a11955a5d0fe504b2f17af",
    "5e08f5e4518e6c369b02caff73e46b5797fd554977b40e05abd009f01d619767",
    "c327b616e5b03f8928745e3f7ac7efb14cec5c332c4fd48f2d1b90a81f509ac5",
    "b9f54cc1a38687ff78f78c795047d73450eaf8c6a12a0baf686a271412ddc9d3",
    "98e4f143e7ea2d2547b9c1c2562d86931f74c2203590b67b12342fcf24378214",
    "348198230ccd747990f95f83e38a32e31d5a19d62cc3ce4b58562dea5954d0c0",
];

/// What `install` made of a project's rules.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rules {
    Written,
    /// They were an earlier starter text that nobody had edited.
    Replaced,
    Kept,
    /// They started as an earlier starter text and were edited, and they include no pack.
    KeptWithoutPacks,
}

/// Writes the starter rules, unless the project has rules of its own. Gives the file too.
pub(crate) fn ensure_rules(project: &Path) -> Result<(PathBuf, Rules), Failure> {
    let file = project.join(RULES);
    let outcome = if file.symlink_metadata().is_err() {
        Rules::Written
    } else {
        // Git may have changed the line ends.
        let text = cedargate::read_rules(&file)?.replace("\r\n", "\n");
        if EARLIER.contains(&hex::encode(Sha256::digest(&text)).as_str()) {
            Rules::Replaced
        } else if text.contains("[own-files-shell]") && !text.contains("Include pack") {
            Rules::KeptWithoutPacks
        } else {
            Rules::Kept
        }
    };
    if matches!(outcome, Rules::Written | Rules::Replaced) {
        save(&file, STARTER_RULES)?;
    }
    Ok((file, outcome))
}
