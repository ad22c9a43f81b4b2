//! The text of a function's body.

use std::collections::HashMap;

/// What may stand before a register.
const REGISTER_FLAGS: [&str; 10] = [
    "implicit",
    "implicit-def",
    "def",
    "dead",
    "killed",
    "undef",
    "internal",
    "early-clobber",
    "debug-use",
    "renamable",
];

/// What starts with `%` and is no register.
const OTHER_NAMES: [&str; 8] = ["subreg", "stack", "fixed-stack", "bb", "ir", "ir-block", "const", "jump-table"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    /// How many blocks it has. Their instructions follow one another.
    pub blocks: usize,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instruction {
    pub results: Vec<Register>,
    /// Such as `nuw` and `nofpexcept`.
    pub flags: Vec<String>,
    pub opcode: String,
    pub operands: Vec<Operand>,
    /// What follows `::`.
    pub memory: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    Register(Register),
    /// As it is spelt.
    Other(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Register {
    /// With its `%` or `$`.
    pub name: String,
    /// Such as `sub0_sub1`.
    pub part: Option<String>,
    /// Its class or its bank.
    pub class: Option<String>,
    /// Such as `<2 x s16>`.
    pub ty: Option<String>,
    pub is_implicit: bool,
    pub is_written: bool,
    pub is_undefined: bool,
}

impl Function {
    /// A line that is no instruction is passed over.
    pub fn read(text: &str) -> Function {
        let mut function = Function::default();
        for line in text.lines() {
            // While there are slot indexes, a line starts with its own.
            let is_index = |word: &str| word.trim_end_matches('B').bytes().all(|byte| byte.is_ascii_digit());
            let line = line.split_once('\t').filter(|(index, _)| is_index(index)).map_or(line, |(_, rest)| rest);
            if line.trim_start().starts_with("bb.") {
                function.blocks += 1;
            } else if function.blocks > 0 {
                function.instructions.extend(Instruction::read(line));
            }
        }
        function
    }

    pub fn registers(&self) -> impl Iterator<Item = &Register> {
        self.instructions
            .iter()
            .flat_map(|it| it.results.iter().chain(it.operands.iter().filter_map(Operand::register)))
    }

    /// Its instructions, by the register that each defines.
    pub(crate) fn definitions(&self) -> HashMap<&str, &Instruction> {
        self.instructions.iter().flat_map(|it| it.results.iter().map(move |result| (&*result.name, it))).collect()
    }

    /// Whether GlobalISel has yet to select some of it.
    pub fn is_generic(&self) -> bool {
        self.instructions.iter().any(|instruction| instruction.opcode.starts_with("G_"))
    }
}

impl Instruction {
    pub fn read(line: &str) -> Option<Instruction> {
        let code = split(line, b';').next()?.trim().trim_end_matches('{').trim_end();
        let is_heading = ["#", "}", "liveins:", "successors:"].iter().any(|start| code.starts_with(start));
        if is_heading || code.is_empty() {
            return None;
        }
        let (code, memory) = code.split_once(" :: ").unwrap_or((code, ""));
        let written = |text| Some(Register { is_written: true, ..Register::read(text)? });
        let assignment = code
            .split_once(" = ")
            .and_then(|(results, rest)| Some((split(results, b',').map(written).collect::<Option<Vec<_>>>()?, rest)));
        let (results, mut rest) = assignment.unwrap_or((Vec::new(), code));
        let mut flags = Vec::new();
        let opcode = loop {
            let (word, after) = rest.trim_start().split_once(' ').unwrap_or((rest.trim_start(), ""));
            rest = after;
            if !word.starts_with(|c: char| c.is_ascii_lowercase()) {
                break word.into();
            }
            flags.push(word.into());
        };
        let is_operand = |text: &&str| !text.is_empty() && !text.starts_with("debug-");
        let operand = |text: &str| Register::read(text).map_or_else(|| Operand::Other(text.into()), Operand::Register);
        let operands = split(rest, b',').map(str::trim).filter(is_operand).map(operand).collect();
        Some(Instruction { results, flags, opcode, operands, memory: memory.into() })
    }

    /// The operands that its opcode has, without the registers that it reads and writes on the side.
    pub fn explicit(&self) -> impl Iterator<Item = &Operand> {
        self.operands.iter().filter(|operand| operand.register().is_none_or(|it| !it.is_implicit))
    }
}

impl Operand {
    pub fn register(&self) -> Option<&Register> {
        if let Operand::Register(register) = self { Some(register) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Operand::Other(text) = self { Some(text) } else { None }
    }

    pub fn number(&self) -> Option<i64> {
        self.text()?.parse().ok()
    }

    /// What stands in the parentheses of an operand such as `intpred(eq)`.
    pub fn within(&self, word: &str) -> Option<&str> {
        self.text()?.strip_prefix(word)?.strip_prefix('(')?.strip_suffix(')')
    }
}

impl Register {
    fn read(text: &str) -> Option<Register> {
        let (mut register, mut rest) = (Register::default(), text.trim());
        while let Some((flag, after)) = rest.split_once(' ').filter(|(word, _)| REGISTER_FLAGS.contains(word)) {
            register.is_implicit |= flag.starts_with("implicit");
            register.is_written |= matches!(flag, "def" | "implicit-def");
            register.is_undefined |= flag == "undef";
            rest = after.trim_start();
        }
        let mut pieces = rest.split('(');
        let head = pieces.next().filter(|head| head.starts_with(['%', '$']))?.trim_end();
        register.ty = pieces.filter_map(|it| it.strip_suffix(')')).find(|it| !it.starts_with("tied")).map(String::from);
        let (head, class) = head.split_once(':').map_or((head, None), |(head, class)| (head, Some(class.into())));
        let (name, part) = head.split_once('.').map_or((head, None), |(name, part)| (name, Some(part.into())));
        (register.name, register.part, register.class) = (name.into(), part, class);
        (register.part.is_none() || !OTHER_NAMES.contains(&&name[1..])).then_some(register)
    }

    pub fn is_virtual(&self) -> bool {
        self.name.starts_with('%')
    }

    /// The name of each of the words of one of AMDGPU's own registers, and the half of it that is meant, if just one is.
    pub fn words(&self) -> Option<(Vec<String>, Option<usize>)> {
        let name = self.name.strip_prefix('$')?;
        let half = ["_lo16", "_hi16"].iter().enumerate().find_map(|(nth, end)| Some((name.strip_suffix(end)?, nth)));
        let name = half.map_or(name, |(name, _)| name);
        let is_numbered = |word: &str| {
            ["vgpr", "sgpr", "agpr", "ttmp"]
                .iter()
                .any(|file| word.strip_prefix(file).is_some_and(|n| n.parse::<u16>().is_ok()))
        };
        let words = match name {
            "vcc" | "exec" | "flat_scr" => vec![format!("{name}_lo"), format!("{name}_hi")],
            "vcc_lo" | "vcc_hi" | "exec_lo" | "exec_hi" | "flat_scr_lo" | "flat_scr_hi" | "m0" | "scc" | "mode" => {
                vec![name.into()]
            }
            _ => name.split('_').map(|word| is_numbered(word).then(|| word.into())).collect::<Option<_>>()?,
        };
        Some((words, half.map(|(_, nth)| nth)))
    }
}

/// The pieces between those separators that no brackets or quotes enclose.
fn split(text: &str, separator: u8) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_quoted) = (0i64, false);
    text.split(move |c: char| {
        match c {
            '"' => is_quoted = !is_quoted,
            '(' | '<' if !is_quoted => depth += 1,
            ')' | '>' if !is_quoted => depth -= 1,
            _ => {}
        }
        c == char::from(separator) && depth <= 0 && !is_quoted
    })
}
