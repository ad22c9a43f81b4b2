//! FileCheck's command line. Every flag takes one dash or two.

use std::ffi::OsString;
use std::path::PathBuf;

pub const USAGE: &str = "\
Usage: wavecheck check FILE [FLAGS] < INPUT

Checks that the input matches the directives in FILE, as LLVM's FileCheck does.

  --check-prefix=P, --check-prefixes=P,Q   The prefixes of directives [default: CHECK]
  --comment-prefixes=P,Q                   The prefixes of comments [default: COM,RUN]
  --input-file=FILE                        Read this and not standard input
  --implicit-check-not=PATTERN             Forbid this between all matches
  -DNAME=TEXT, -D#FORMAT,NAME=EXPRESSION   Define a variable
  --match-full-lines                       Each match must be a whole line
  --strict-whitespace                      Do not treat runs of spaces and tabs as one space
  --ignore-case                            Do not tell capitals from small letters
  --enable-var-scope                       At each label, forget variables that do not start with $
  --allow-empty                            Accept an empty input
  --allow-unused-prefixes                  Accept a prefix that has no directive
  --allow-deprecated-dag-overlap           Let -DAG matches overlap
  --dump-input=always|fail|never           When to show the input [default: fail]
  --dump-input-context=N                   How many lines to show around a failure [default: 5]
  --dump-input-filter=all                  Show all of the input
  -v, -vv                                  Say where each directive matched

Exit status: 0 if it matches, 1 if it does not, 2 if a file or a directive is wrong.
";

#[derive(Default)]
pub struct Options {
    pub check_file: PathBuf,
    pub input_file: Option<PathBuf>,
    pub prefixes: Vec<String>,
    pub has_default_prefix: bool,
    pub comment_prefixes: Vec<String>,
    pub implicit_nots: Vec<String>,
    pub definitions: Vec<String>,
    pub match_full_lines: bool,
    pub strict_whitespace: bool,
    pub ignore_case: bool,
    pub enable_var_scope: bool,
    pub allow_empty: bool,
    pub allow_unused_prefixes: bool,
    pub allow_dag_overlap: bool,
    pub verbose: bool,
    pub help: bool,
    pub dump: Dump,
    /// Lines of input to show around a failure. `None` shows it all.
    pub context: Option<usize>,
}

/// When the input is shown. Of several, the last in this order wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dump {
    Never,
    #[default]
    OnFailure,
    Always,
}

impl Options {
    pub fn parse(args: &[OsString]) -> Result<Options, String> {
        let mut options = Options { context: Some(5), ..Options::default() };
        let (mut files, mut dump) = (Vec::new(), None);
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let text = arg.to_string_lossy();
            let Some(flag) = text.strip_prefix("--").or(text.strip_prefix('-')).filter(|flag| !flag.is_empty()) else {
                files.push(arg);
                continue;
            };
            let (name, attached) = match flag.strip_prefix('D') {
                Some(definition) => ("D", Some(definition).filter(|text| !text.is_empty())),
                None => flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value))),
            };
            let invalid = |value: &str| format!("`{value}` is not a value of --{name}");
            if let Some(switch) = options.switch(name) {
                *switch = match attached {
                    None | Some("true" | "TRUE" | "True" | "1") => true,
                    Some("false" | "FALSE" | "False" | "0") => false,
                    Some(other) => return Err(invalid(other)),
                };
                continue;
            }
            let mut value = || {
                let value = attached.map(str::to_owned).or_else(|| Some(args.next()?.to_string_lossy().into()));
                value.ok_or_else(|| format!("--{name} needs a value"))
            };
            match name {
                "check-prefix" | "check-prefixes" => options.prefixes.extend(value()?.split(',').map(String::from)),
                "comment-prefixes" => options.comment_prefixes.extend(value()?.split(',').map(String::from)),
                "input-file" => options.input_file = Some(value()?).filter(|path| path != "-").map(PathBuf::from),
                "implicit-check-not" => options.implicit_nots.push(value()?),
                "D" => options.definitions.push(value()?),
                "dump-input" => {
                    dump = dump.max(Some(match &*value()? {
                        "never" => Dump::Never,
                        "fail" => Dump::OnFailure,
                        "always" => Dump::Always,
                        other => return Err(invalid(other)),
                    }));
                }
                "dump-input-context" => {
                    options.context =
                        options.context.and(Some(value().and_then(|text| text.parse().map_err(|_| invalid(&text)))?))
                }
                "dump-input-filter" => options.context = if value()? == "all" { None } else { options.context },
                "color" => {}
                _ => return Err(format!("unknown flag `{text}`")),
            }
        }
        options.dump = dump.unwrap_or_default();
        match files[..] {
            [file] => options.check_file = file.into(),
            _ if options.help => {}
            _ => return Err(format!("expected one check file, but there are {}", files.len())),
        }
        Ok(options)
    }

    fn switch(&mut self, name: &str) -> Option<&mut bool> {
        Some(match name {
            "match-full-lines" => &mut self.match_full_lines,
            "strict-whitespace" => &mut self.strict_whitespace,
            "ignore-case" => &mut self.ignore_case,
            "enable-var-scope" => &mut self.enable_var_scope,
            "allow-empty" => &mut self.allow_empty,
            "allow-unused-prefixes" => &mut self.allow_unused_prefixes,
            "allow-deprecated-dag-overlap" => &mut self.allow_dag_overlap,
            "v" | "vv" => &mut self.verbose,
            "h" | "help" => &mut self.help,
            _ => return None,
        })
    }

    /// Supplies the default prefixes, and checks that all are well formed and distinct.
    pub fn settle_prefixes(&mut self) -> Result<(), String> {
        self.has_default_prefix = self.prefixes.is_empty();
        if self.has_default_prefix {
            self.prefixes.push("CHECK".into());
        }
        if self.comment_prefixes.is_empty() {
            self.comment_prefixes = vec!["COM".into(), "RUN".into()];
        }
        let all: Vec<&String> = self.prefixes.iter().chain(&self.comment_prefixes).collect();
        for (index, prefix) in all.iter().enumerate() {
            if prefix.is_empty() || !prefix.bytes().all(crate::directives::is_word) {
                return Err(format!("the prefix `{prefix}` must be made of letters, digits, `-` and `_`"));
            } else if all[..index].contains(prefix) {
                return Err(format!("the prefix `{prefix}` is given twice"));
            }
        }
        Ok(())
    }
}
