//! Finding tests, and naming them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use crate::Error;
use crate::config::Config;

#[derive(Clone)]
pub struct Test {
    /// Its path from the suite's root, which is the same wherever the runner is started.
    pub name: String,
    /// An absolute path.
    pub path: PathBuf,
    pub config: Arc<Config>,
}

/// The tests in some files and folders, each once. A file that is named is a test whatever its suffix.
pub fn discover(paths: &[PathBuf]) -> Result<Vec<Test>, Error> {
    let mut tests = Vec::new();
    for given in paths {
        let unreadable = |cause| Error::File { action: "read", path: given.clone(), cause };
        let is_folder = given.metadata().map_err(unreadable)?.is_dir();
        let folder = if is_folder { given.clone() } else { given.with_file_name(".") };
        let folder = folder.canonicalize().map_err(unreadable)?;
        let config = Arc::new(Config::governing(&folder)?);
        let found = match given.file_name().filter(|_| !is_folder) {
            Some(name) => vec![(folder.join(name), config.clone())],
            None => search(&folder, config.clone())?,
        };
        if found.is_empty() {
            return Err(Error::NoTest(given.clone()));
        }
        let root = config.root.as_ref().unwrap_or(&folder);
        tests.extend(found.into_iter().map(|(path, config)| Test { name: name(&path, root), path, config }));
    }
    let mut seen = HashSet::new();
    tests.retain(|test| seen.insert(test.path.clone()));
    if tests.iter().map(|test| &test.name).collect::<HashSet<_>>().len() < tests.len() {
        let holds_all = |folder: &&Path| tests.iter().all(|test| test.path.starts_with(folder));
        let common = tests[0].path.ancestors().find(holds_all).unwrap_or(Path::new("/")).to_owned();
        tests.iter_mut().for_each(|test| test.name = name(&test.path, &common));
    }
    Ok(tests)
}

fn search(folder: &Path, config: Arc<Config>) -> Result<Vec<(PathBuf, Arc<Config>)>, Error> {
    let mut found = Vec::new();
    // The settings of each folder on the way down.
    let mut configs = vec![config];
    let mut walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) => entry,
            // Editors leave dangling links, and a link to a folder above holds nothing new.
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) if error.path().is_some_and(|path| is_stray_link(path, &configs[0])) => continue,
            Err(error) => return Err(error.into()),
        };
        configs.truncate(entry.depth());
        let (config, name) = (configs[entry.depth() - 1].clone(), entry.file_name().to_string_lossy());
        if entry.file_type().is_dir() && config.excludes(&name) {
            walk.skip_current_dir();
        } else if entry.file_type().is_dir() {
            configs.push(Config::within(entry.path()).transpose()?.map_or(config, Arc::new));
        } else if entry.file_type().is_file() && config.is_test(&name) && !config.excludes(&name) {
            found.push((entry.into_path(), config));
        }
    }
    Ok(found)
}

fn is_stray_link(path: &Path, config: &Config) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.is_symlink() && (config.excludes(&name) || !config.is_test(&name))
}

/// `--list` has one name on each line, so a name holds no control character.
fn name(path: &Path, root: &Path) -> String {
    let text = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}
