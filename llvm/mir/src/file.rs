//! A `.mir` file: perhaps a module of LLVM IR, and then a YAML document for each function.

use crate::{Function, Instruction, Register};

#[derive(Clone, Debug, Default)]
pub struct File {
    /// Without the indentation that it has in the file.
    pub ir: Option<String>,
    pub documents: Vec<Document>,
}

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub name: String,
    /// Where its name is, counted from 1.
    pub line: u32,
    text: String,
}

impl File {
    /// LLVM's own reader has the last word, so nothing is refused here.
    pub fn read(text: &str) -> File {
        let (mut file, mut open, mut is_ir) = (File::default(), Document::default(), false);
        for (number, line) in (1..).zip(text.lines().chain(["..."])) {
            if line.starts_with("---") || line.trim_end() == "..." {
                file.documents.extend(Some(std::mem::take(&mut open)).filter(|it| !it.name.is_empty()));
                is_ir = line.split_whitespace().eq(["---", "|"]);
            } else if is_ir && !line.starts_with('#') {
                file.ir.get_or_insert_default().extend([line.strip_prefix("  ").unwrap_or(line), "\n"]);
            } else {
                if let Some(name) = line.strip_prefix("name:") {
                    (open.name, open.line) = (name.trim().trim_matches(['\'', '"']).into(), number);
                }
                open.text.extend([line, "\n"]);
            }
        }
        file
    }
}

impl std::fmt::Display for File {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if let Some(ir) = &self.ir {
            writeln!(f, "--- |\n{}...", ir.lines().map(|line| format!("  {line}\n")).collect::<String>())?;
        }
        self.documents.iter().try_for_each(|document| writeln!(f, "---\n{}...", document.text))
    }
}

impl Document {
    pub fn body(&self) -> Function {
        Function::read(&self.under("body").map(|line| format!("{line}\n")).collect::<String>())
    }

    /// The lines that are indented under a key.
    fn under(&self, key: &str) -> impl Iterator<Item = &str> {
        let depth = |line: &str| line.len() - line.trim_start().len();
        let is_key = move |line: &&str| line.trim_start().strip_prefix(key).is_some_and(|rest| rest.starts_with(':'));
        let mut lines = self.text.lines().skip_while(move |line| !is_key(line));
        let outer = lines.next().map_or(0, depth);
        lines.take_while(move |line| line.trim().is_empty() || depth(line) > outer)
    }

    /// What AMDGPU's registers hold at the start: each name of `argumentInfo`, with its register and its mask.
    pub fn inputs(&self) -> Vec<(String, String, Option<u32>)> {
        let input = |line: &str| {
            let mask = line.split_once("mask:").and_then(|(_, mask)| mask.trim_matches([' ', '}']).parse().ok());
            Some((line.split_once(':')?.0.trim().into(), line.split('\'').nth(1)?.into(), mask))
        };
        self.under("argumentInfo").filter_map(input).collect()
    }

    /// Whether a float mode such as `ieee` is on, as they all are unless they are said not to be.
    pub fn has_mode(&self, mode: &str) -> bool {
        !self
            .under("mode")
            .any(|line| line.split_once(':').is_some_and(|it| (it.0.trim(), it.1.trim()) == (mode, "false")))
    }

    /// Many tests end in copies to real registers that nothing reads. This gives such a function an exit that does.
    pub fn with_end(mut self) -> Document {
        let mut lines = Vec::from_iter(self.under("body").filter_map(|line| Some((line, Instruction::read(line)?))));
        let Some((last, instruction)) = lines.last().map(|(line, it)| (line.to_string(), it.clone())) else {
            return self;
        };
        let is_bare = last.trim() == "S_ENDPGM 0";
        if !is_bare && (instruction.is_exit() || instruction.opcode.ends_with("BRANCH")) {
            return self;
        }
        lines.truncate(lines.len() - usize::from(is_bare));
        let copied = lines
            .iter()
            .rev()
            .map_while(|(_, it)| it.results.first().filter(|to| it.opcode == "COPY" && !to.is_virtual()));
        let reads: String = copied.map(|to| format!(", implicit {}", to.name)).collect();
        let indent = &last[..last.len() - last.trim_start().len()];
        let end = if is_bare { reads } else { format!("\n{indent}S_ENDPGM 0{reads}") };
        let at = self.text.rfind(&format!("{last}\n")).map_or(self.text.len(), |start| start + last.len());
        self.text.insert_str(at, &end);
        self
    }
}

impl Instruction {
    pub fn is_exit(&self) -> bool {
        ["S_ENDPGM", "SI_RETURN", "S_SETPC_B64_return"].iter().any(|start| self.opcode.starts_with(start))
    }
}

impl Function {
    /// The registers that it hands on as it ends, if all its exits have the same.
    pub fn results(&self) -> Option<Vec<&Register>> {
        let mut exits = self.instructions.iter().filter(|it| it.is_exit()).map(|exit| {
            let operands = exit.operands.iter().skip(usize::from(exit.opcode.contains("SETPC")));
            Vec::from_iter(operands.filter_map(|operand| operand.register()))
        });
        let first = exits.next()?;
        exits.all(|other| other.iter().map(|it| &it.name).eq(first.iter().map(|it| &it.name))).then_some(first)
    }
}
