//! What the hook and the proxy keep between runs, in a folder of the user's.

use std::io;
use std::path::{Path, PathBuf};

use cedargate::{Draft, Error, ErrorKind, Proven, Prover};
use sha2::{Digest, Sha256};

/// The user's home folder, and the folder of all state.
pub(crate) fn home_and_state() -> cedargate::Result<(PathBuf, PathBuf)> {
    let home = std::env::home_dir().filter(|home| home.is_absolute());
    let home = home.ok_or_else(|| Error::new(ErrorKind::Usage, "the user's home folder is not known: set HOME"))?;
    let chosen = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let state = chosen.unwrap_or_else(|| home.join(".local/state")).join("cedargate");
    Ok((home, state))
}

/// Proves a draft, and saves it. So the solver runs only after a change, and a sentence cannot come to mean something
/// else unseen when the tools or cedargate change.
pub(crate) fn prove(draft: Draft, folder: &Path, prover: &Prover) -> cedargate::Result<Proven> {
    let saved = Draft::load(folder).ok();
    saved.iter().try_for_each(|saved| draft.check_readings(saved))?;
    let saved = saved.filter(|saved| *saved == draft);
    // The saved one must be read again, which only its record of the solver's work is worth.
    let recorded = saved.as_ref().filter(|_| folder.join("proof.json").exists());
    let proof = prover.clone().findings(false).prove(recorded.unwrap_or(&draft));
    if proof.accepted {
        // Processes may race here, and the next one makes up for a failure.
        if saved.is_none() {
            let _ = std::fs::remove_dir_all(folder);
            let _ = draft.save(folder);
        }
        let _ = proof.save(folder);
    }
    proof.into_proven()
}

/// A file name for any texts.
pub(crate) fn digest(parts: &[&str]) -> String {
    let add = |hash: Sha256, part: &&str| hash.chain_update((part.len() as u64).to_be_bytes()).chain_update(part);
    hex::encode(&parts.iter().fold(Sha256::new(), add).finalize()[..16])
}

/// Makes a folder that only its owner can enter.
pub(crate) fn make_private(folder: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
