//! From a RUN line to a line of shell: `%if`, DEFINE, the suite's substitutions and the standard ones.

use std::cmp::Reverse;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::condition::MAX_NESTING;
use crate::config::Config;
use crate::directives::{Directive, shortened};
use crate::machine::Machine;
use crate::shell::inert;

/// The most bytes in a command after substitution.
const MAX_COMMAND_BYTES: usize = 1 << 20;

/// Evaluates the condition of an `%if`.
type Holds<'a> = &'a dyn Fn(&str) -> Result<bool, String>;

pub struct Substitutions<'a> {
    pub machine: &'a Machine,
    pub config: &'a Config,
    pub source: &'a Path,
    pub scratch: &'a Path,
    pub holds: Holds<'a>,
    /// What DEFINE has made, oldest first.
    pub defined: Vec<(String, String)>,
}

impl Substitutions<'_> {
    /// Obeys a DEFINE or a REDEFINE.
    pub fn define(&mut self, Directive { keyword, text, .. }: &Directive) -> Result<(), String> {
        let (name, value) = text.split_once('=').ok_or_else(|| format!("{keyword} takes `%{{name}} = value`"))?;
        let (name, value) = (name.trim(), escape_percents(value.trim()));
        let is_well_formed = name.strip_prefix("%{").and_then(|rest| rest.strip_suffix('}')).is_some_and(|word| {
            word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
        });
        if !is_well_formed {
            return Err(format!("`{}` is not a name such as `%{{my-flags}}`", shortened(name)));
        }
        let is_given = self.config.substitutions.contains_key(name) || self.standard(name).is_some();
        match (*keyword, self.defined.iter_mut().find(|(other, _)| other == name), is_given) {
            ("REDEFINE:", Some((_, old)), _) => *old = value,
            ("REDEFINE:", None, true) => self.defined.insert(0, (name.into(), value)),
            ("REDEFINE:", None, false) => return Err(format!("`{name}` is not defined yet; use DEFINE:")),
            (_, None, false) => self.defined.push((name.into(), value)),
            _ => return Err(format!("`{name}` is already defined; use REDEFINE:")),
        }
        Ok(())
    }

    pub fn expand(&self, line: &str) -> Result<String, String> {
        let mut line = choose_branches(&escape_percents(line), self.holds)?;
        // The newest goes first, so a definition can use the ones before it.
        for (name, value) in self.defined.iter().rev() {
            if let uses @ 1.. = line.matches(name).count() {
                check_length(line.len() + uses * value.len())?;
                line = line.replace(name, value);
            }
        }
        let mut expanded = String::new();
        self.expand_given(&line, &mut Vec::new(), &mut expanded)?;
        Ok(expanded)
    }

    /// Expands the suite's substitutions and the standard ones. Within its own value, a name has its standard meaning.
    fn expand_given<'a>(&'a self, text: &str, open: &mut Vec<&'a str>, out: &mut String) -> Result<(), String> {
        let text = choose_branches(text, self.holds)?;
        let mut rest = &*text;
        while let Some(at) = rest.find('%') {
            *out += &rest[..at];
            rest = &rest[at..];
            let standard = self.standard(rest);
            let least = standard.as_ref().map_or(0, |(length, _)| *length);
            let fits = |name: &String| name.len() >= least && rest.starts_with(name) && !open.contains(&name.as_str());
            let own = self.config.substitutions.iter().filter(|(name, _)| fits(name));
            if let Some((name, value)) = own.min_by_key(|(name, _)| Reverse(name.len())) {
                open.push(name);
                self.expand_given(&escape_percents(value), open, out)?;
                open.pop();
                rest = &rest[name.len()..];
            } else {
                let (length, value) = standard.unwrap_or((1, "%".into()));
                *out += &value;
                rest = &rest[length..];
            }
            check_length(out.len())?;
        }
        *out += rest;
        check_length(out.len())
    }

    /// The standard substitution that `text` starts with: its length and its value.
    fn standard(&self, text: &str) -> Option<(usize, String)> {
        let file_name = || path(Path::new(self.source.file_name().unwrap_or_default()));
        let headers = || path(self.machine.clang_headers());
        let folder = || self.source.parent().unwrap_or(self.source);
        let named: [(&str, &dyn Fn() -> String); 20] = [
            ("%clang_cc1", &|| format!("clang -cc1 -internal-isystem {} -nostdsysteminc", headers())),
            ("%clang_cpp", &|| "clang --driver-mode=cpp".into()),
            ("%clang_cl", &|| "clang --driver-mode=cl".into()),
            ("%clangxx", &|| "clang --driver-mode=g++".into()),
            ("%clang", &|| "clang".into()),
            ("%lli", &|| "lli".into()),
            ("%python", &|| "python3".into()),
            ("%shlibext", &|| std::env::consts::DLL_SUFFIX.into()),
            ("%exeext", &String::new),
            ("%itanium_abi_triple", &|| self.machine.default_triple().into()),
            ("%target_triple", &|| self.machine.default_triple().into()),
            ("%basename_t", &file_name),
            ("%{s:basename}", &file_name),
            ("%{t:stem}", &file_name),
            ("%{suite}", &|| path(self.config.root.as_deref().unwrap_or(folder()))),
            ("%{pathsep}", &|| ":".into()),
            ("%{fs-sep}", &|| "/".into()),
            ("%{fs-src-root}", &|| "/".into()),
            ("%{fs-tmp-root}", &|| "/".into()),
            ("%/et", &|| path(&self.temporary())),
        ];
        if let Some((name, value)) = named.iter().find(|(name, _)| text.starts_with(name)) {
            return Some((name.len(), value()));
        }
        let opening = ["%{/", "%{", "%/", "%:", "%"].into_iter().find(|opening| text.starts_with(opening))?;
        let rest = &text[opening.len()..];
        let place: PathBuf = match rest.chars().next()? {
            's' => self.source.into(),
            'S' | 'p' => folder().into(),
            't' => self.temporary(),
            'T' => self.scratch.into(),
            _ => return None,
        };
        let (closing, value) = match opening {
            "%" | "%/" => ("", path(&place)),
            "%:" => ("", path(place.strip_prefix("/").ok()?)),
            _ if rest[1..].starts_with(":real}") => (":real}", path(&place.canonicalize().unwrap_or(place))),
            "%{/" if rest[1..].starts_with(":regex_replacement}") => {
                let escaped = place.to_string_lossy().replace('@', r"\@").replace('&', r"\&");
                (":regex_replacement}", inert(escaped.as_bytes()))
            }
            _ => return None,
        };
        Some((opening.len() + 1 + closing.len(), value))
    }

    fn temporary(&self) -> PathBuf {
        self.scratch.join(self.source.file_name().unwrap_or_default()).with_added_extension("tmp")
    }
}

/// Resolves each `%if CONDITION %{ ... %} %else %{ ... %}`.
pub fn choose_branches(mut text: &str, holds: Holds) -> Result<String, String> {
    branch(&mut text, 0, holds)
}

/// Takes text up to the `%}` that closes this branch, or to the end if it is the whole line.
fn branch(rest: &mut &str, depth: usize, holds: Holds) -> Result<String, String> {
    if depth > MAX_NESTING {
        return Err(format!("`%if` nests deeper than the limit of {MAX_NESTING}"));
    }
    let mut chosen = String::new();
    while let Some((before, after)) = rest.split_once('%') {
        chosen += before;
        *rest = after;
        if let Some(after) = after.strip_prefix('}').filter(|_| depth > 0) {
            *rest = after;
            return Ok(chosen);
        }
        let Some(after) = after.strip_prefix("if").filter(|after| after.starts_with([' ', '\t'])) else {
            chosen.push('%');
            continue;
        };
        let condition;
        (condition, *rest) = after.split_once("%{").ok_or("`%if` lacks its `%{`")?;
        let (then, mut otherwise) = (branch(rest, depth + 1, holds)?, String::new());
        if let Some(after) = rest.trim_start().strip_prefix("%else") {
            *rest = after.trim_start().strip_prefix("%{").ok_or("`%else` lacks its `%{`")?;
            otherwise = branch(rest, depth + 1, holds)?;
        }
        chosen += &if holds(condition)? { then } else { otherwise };
    }
    if depth > 0 { Err("`%if` lacks its `%}`".into()) } else { Ok(chosen + rest) }
}

fn path(path: &Path) -> String {
    inert(path.as_os_str().as_bytes())
}

fn escape_percents(text: &str) -> String {
    text.replace("%%", &inert(b"%"))
}

fn check_length(bytes: usize) -> Result<(), String> {
    if bytes > MAX_COMMAND_BYTES {
        return Err(format!("the command grows past the limit of {} MiB", MAX_COMMAND_BYTES >> 20));
    }
    Ok(())
}
