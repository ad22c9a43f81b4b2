//! From a word to arguments, just before its command runs: globs and `%{readfile:...}`.

use std::ffi::OsString;
use std::path::Path;

use glob::{MatchOptions, Pattern};

use super::syntax::{Word, inert, literal};

impl Word {
    /// As in lit, a glob that matches nothing stays as it is.
    pub fn expand(&self, directory: &Path) -> Result<Vec<OsString>, String> {
        let text = with_files_read(&self.0, directory)?;
        let matches = if text.contains(['*', '?']) { glob(&text, directory) } else { Vec::new() };
        Ok(if matches.is_empty() { vec![literal(&text)] } else { matches })
    }
}

fn with_files_read(mut rest: &str, directory: &Path) -> Result<String, String> {
    let mut text = String::new();
    while let Some((before, (name, after))) =
        rest.split_once("%{readfile:").and_then(|(before, inside)| Some((before, inside.split_once('}')?)))
    {
        let path = directory.join(literal(name));
        let contents = std::fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        text.extend([before, &inert(&contents)]);
        rest = after;
    }
    Ok(text + rest)
}

fn glob(text: &str, directory: &Path) -> Vec<OsString> {
    let mut pattern = String::new();
    if !Path::new(&literal(text)).is_absolute() {
        pattern = Pattern::escape(&directory.to_string_lossy()) + "/";
    }
    for piece in text.split_inclusive(['*', '?', '[', ']']) {
        let plain = piece.trim_end_matches(['*', '?', '[', ']']);
        // Two stars mean no more than one.
        if piece != "*" || !pattern.ends_with('*') {
            pattern.extend([&Pattern::escape(&literal(plain).to_string_lossy()), &piece[plain.len()..]]);
        }
    }
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    glob::glob_with(&pattern, options).into_iter().flatten().flatten().map(OsString::from).collect()
}
