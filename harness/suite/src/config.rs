//! `wavecheck.toml`: the settings of the tests in its folder and below.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use crate::{BadConfig, Error};

pub const FILE_NAME: &str = "wavecheck.toml";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The folder of the file, if there is a file.
    #[serde(skip)]
    pub root: Option<PathBuf>,
    suffixes: Vec<String>,
    /// Names of files and folders that hold no test.
    excludes: Vec<String>,
    pub features: Vec<String>,
    /// In seconds, for each test.
    timeout: f64,
    pub substitutions: BTreeMap<String, String>,
    pub environment: BTreeMap<String, String>,
}

impl Default for Config {
    fn default() -> Config {
        let suffixes = [".hip", ".cl", ".ll", ".s", ".spvasm", ".test", ".mir", ".c", ".cpp", ".cu", ".comp", ".amber"];
        Config {
            root: None,
            suffixes: suffixes.map(String::from).into(),
            excludes: Vec::new(),
            features: Vec::new(),
            timeout: 600.0,
            substitutions: BTreeMap::new(),
            environment: BTreeMap::new(),
        }
    }
}

impl Config {
    /// The settings in force in a folder: those of the nearest file in it or above it.
    pub fn governing(folder: &Path) -> Result<Config, Error> {
        Ok(folder.ancestors().find_map(Config::within).transpose()?.unwrap_or_default())
    }

    /// The settings of the file in this very folder.
    pub fn within(folder: &Path) -> Option<Result<Config, Error>> {
        let path = Some(folder.join(FILE_NAME)).filter(|path| path.is_file())?;
        let config = std::fs::read_to_string(&path).map_err(BadConfig::from).and_then(|text| Config::parse(&text));
        let config = config.map_err(|problem| Error::Config { path, problem: problem.into() });
        Some(config.map(|config| Config { root: Some(folder.into()), ..config }))
    }

    fn parse(text: &str) -> Result<Config, BadConfig> {
        let config: Config = toml::from_str(text)?;
        if !(config.timeout > 0.0 && config.timeout <= 1e9) {
            return Err(BadConfig::Timeout(config.timeout));
        }
        if let Some(name) = config.substitutions.keys().find(|name| name.len() < 2 || !name.starts_with('%')) {
            return Err(BadConfig::Substitution(name.clone()));
        }
        Ok(config)
    }

    pub fn time_limit(&self) -> Duration {
        Duration::from_secs_f64(self.timeout)
    }

    pub fn excludes(&self, name: &str) -> bool {
        name.starts_with('.') || name == "Inputs" || name == "Output" || self.excludes.iter().any(|other| other == name)
    }

    pub fn is_test(&self, name: &str) -> bool {
        self.suffixes
            .iter()
            .any(|suffix| name.strip_suffix(suffix.trim_start_matches('.')).is_some_and(|stem| stem.ends_with('.')))
    }
}
