//! Checks the paths that a command is to write.

use std::path::{Path, PathBuf};

use crate::error::{Error, Place, Result};

/// Finds out before a long fit, not after it. `others` are files that must be spared, and what they hold.
pub(super) fn require_writable(output: &Path, flag: &str, others: &[(&PathBuf, &str)]) -> Result<()> {
    let place = Place::file(output.display());
    if output == Path::new("-") {
        return Err(place.error(format!("{flag} takes the name of a file")));
    }
    let resolved = |path: &Path| {
        // The standard input may be the very file.
        let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
        path.canonicalize().or_else(|_| std::path::absolute(path)).ok()
    };
    if let Some((_, what)) =
        others.iter().find(|(other, _)| resolved(output).is_some_and(|output| resolved(other) == Some(output)))
    {
        return Err(place.error(format!("this is the {what} file, which {flag} would overwrite; choose another name")));
    }
    if output.is_dir() {
        return Err(place.error(format!("this is a folder; give {flag} the name of a file")));
    }
    if output.exists() && !output.is_file() {
        return Ok(());
    }
    let folder = output.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return Err(Error::Io {
            action: format!("write {place}"),
            source: std::io::Error::other("its folder does not exist"),
        });
    }
    let refusal = |error: std::io::Error| Error::Io { action: format!("write {place}"), source: error.kind().into() };
    tempfile::tempfile_in(folder).map(drop).map_err(refusal)
}
