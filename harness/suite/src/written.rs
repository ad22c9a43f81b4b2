//! A test's commands as they are written, for those who read RUN lines and do not run them.

use crate::directives::Header;
use crate::shell::{self, Redirection, Simple};
use crate::substitute::choose_branches;

/// A RUN line that grows past this is left out.
const MAX_LINE_BYTES: usize = 1 << 16;

/// One command of a pipeline. The standard substitutions, such as `%s`, are not made.
#[derive(Debug)]
pub struct WrittenCommand {
    /// Without any `not` or `env` before them.
    pub words: Vec<String>,
    /// Whether it is expected to fail.
    pub is_inverted: bool,
    /// The files that `<` and `>` name.
    pub input: Option<String>,
    pub output: Option<String>,
}

/// Every pipeline of the RUN lines, with what DEFINE gives, and with the condition of every `%if` taken to hold.
pub fn pipelines_as_written(text: &str) -> Vec<Vec<WrittenCommand>> {
    let (mut defined, mut pipelines) = (Vec::<(String, String)>::new(), Vec::new());
    for directive in Header::parse(text).unwrap_or_default().script {
        if let (true, Some((name, value))) = (directive.keyword != "RUN:", directive.text.split_once('=')) {
            let (name, value) = (name.trim(), value.trim().to_owned());
            match defined.iter_mut().find(|(known, _)| known == name) {
                Some((_, old)) => *old = value,
                None => defined.extend(name.starts_with("%{").then(|| (name.into(), value))),
            }
            continue;
        }
        let expand = |line: String, (name, value): &(String, String)| {
            (line.len() + line.matches(name).count() * value.len() <= MAX_LINE_BYTES).then(|| line.replace(name, value))
        };
        let line = defined
            .iter()
            .rev()
            .try_fold(directive.text, expand)
            .and_then(|line| choose_branches(&line, &|_| Ok(true)).ok());
        let list = line.and_then(|line| shell::parse(&line).ok()).unwrap_or_default();
        pipelines.extend(list.iter().map(|(_, pipeline)| pipeline.iter().map(command).collect()));
    }
    pipelines
}

fn command(simple: &Simple) -> WrittenCommand {
    let text = |word: &shell::Word| shell::literal(&word.0).to_string_lossy().into_owned();
    let file = |is_wanted: fn(&Redirection) -> bool| {
        simple.redirections.iter().rfind(|(kind, _)| is_wanted(kind)).map(|(_, word)| text(word))
    };
    let (words, is_inverted) = shell::plain_command(simple).unwrap_or_default();
    WrittenCommand {
        words: words.iter().map(|word| word.to_string_lossy().into()).collect(),
        is_inverted,
        input: file(|kind| *kind == Redirection::Read),
        output: file(|kind| matches!(kind, Redirection::Write { stream: 1, .. } | Redirection::WriteBoth)),
    }
}
