//! Instructions and types, in IR as LLVM prints it.

const FLAGS: &str = "nuw nsw exact disjoint nneg samesign fast nnan ninf nsz arcp contract afn reassoc volatile atomic";

/// `RESULT = OPCODE FLAGS OPERAND, ...`
pub struct Instruction<'a> {
    pub result: Option<&'a str>,
    pub opcode: &'a str,
    pub flags: Vec<&'a str>,
    /// What stands between the commas, without metadata.
    pub operands: Vec<String>,
}

impl<'a> Instruction<'a> {
    /// The cases of a `switch` are indented further than an instruction, and its `]` stands alone.
    pub fn parse(line: &'a str) -> Option<Instruction<'a>> {
        let text = line.strip_prefix("  ").filter(|text| !text.starts_with([' ', ';', '#', ']']))?;
        let (result, text) = match text.split_once(" = ").filter(|_| text.starts_with('%')) {
            Some((result, rest)) => (Some(result), rest),
            None => (None, text),
        };
        let text = ["tail ", "notail "].iter().find_map(|hint| text.strip_prefix(hint)).unwrap_or(text);
        let (opcode, mut rest) = text.split_once(' ').unwrap_or((text, ""));
        let mut flags = Vec::new();
        while let Some((flag, after)) = rest.split_once(' ').filter(|(word, _)| FLAGS.split(' ').any(|it| it == *word))
        {
            flags.push(flag);
            rest = after;
        }
        let operands = split_commas(rest).into_iter().filter(|operand| !operand.starts_with('!')).map(String::from);
        Some(Instruction { result, opcode: opcode.trim_end_matches(','), flags, operands: operands.collect() })
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag) || self.flags.contains(&"fast") && matches!(flag, "nnan" | "ninf")
    }

    /// Its text after the `=`, without the flags that make poison.
    pub fn plain(&self) -> String {
        let kept = self.flags.iter().filter(|flag| matches!(**flag, "volatile" | "atomic"));
        format!(
            "{} {}{}",
            self.opcode,
            kept.map(|flag| format!("{flag} ")).collect::<String>(),
            self.operands.join(", ")
        )
    }

    /// An operand that is written with its type. A comparison's predicate is passed over.
    pub fn operand(&self, nth: usize) -> (Type<'_>, &str) {
        let text = self.operands.get(nth).map_or("", String::as_str);
        let has_predicate = nth == 0 && matches!(self.opcode, "icmp" | "fcmp");
        typed(text.split_once(' ').filter(|_| has_predicate).map_or(text, |(_, rest)| rest))
    }

    /// The name of the intrinsic that it calls, after `llvm.` and before any types, and its arguments.
    pub fn intrinsic(&self) -> Option<(&str, Vec<(Type<'_>, &str)>)> {
        let (name, rest) =
            self.operands.first().filter(|_| self.opcode == "call")?.split_once(" @llvm.")?.1.split_once('(')?;
        let arguments = split_commas(&rest[..rest.rfind(')')?]).into_iter().map(typed);
        Some((name.split('.').next()?, arguments.map(|(ty, value)| (ty, without_attributes(value))).collect()))
    }

    /// Whether it is a call that gives a `ty`.
    pub fn returns(&self, ty: Type) -> bool {
        self.operands.first().is_some_and(|call| format!(" {call}").contains(&format!(" {ty} @")))
    }
}

fn without_attributes(argument: &str) -> &str {
    let argument = argument.trim_start_matches("noundef ");
    let has_parentheses = argument.starts_with("range(") || argument.starts_with("nofpclass(");
    argument.split_once(") ").filter(|_| has_parentheses).map_or(argument, |(_, value)| value)
}

/// Splits at the commas that no bracket or quote encloses.
pub fn split_commas(text: &str) -> Vec<&str> {
    let (mut depth, mut in_string) = (0, false);
    let is_top_comma = |c: char| {
        in_string ^= c == '"';
        depth += if in_string { 0 } else { i32::from("([{<".contains(c)) - i32::from(")]}>".contains(c)) };
        c == ',' && depth == 0 && !in_string
    };
    text.split(is_top_comma).map(str::trim).collect()
}

/// Splits a scalar or vector type from what follows it.
fn typed(text: &str) -> (Type<'_>, &str) {
    let end = match text {
        _ if text.starts_with('<') => text.find('>').map(|at| at + 1),
        _ if text.starts_with("ptr addrspace(") => text.find(')').map(|at| at + 1),
        _ => text.find(' '),
    };
    let (ty, rest) = text.split_at(end.unwrap_or(text.len()));
    (Type(ty), rest.trim_start())
}

#[derive(Clone, Copy)]
pub struct Type<'a>(pub &'a str);

impl<'a> Type<'a> {
    pub fn parts(self) -> (Option<usize>, &'a str) {
        let vector = self.0.strip_prefix('<').and_then(|it| it.strip_suffix('>')?.split_once(" x "));
        vector.map_or((None, self.0), |(lanes, element)| (lanes.parse().ok(), element))
    }

    pub fn element(self) -> &'a str {
        self.parts().1
    }

    /// The width of an integer, or of each in a vector.
    pub fn bits(self) -> Option<u32> {
        self.element().strip_prefix('i')?.parse().ok()
    }

    /// The type of the same shape with other elements.
    pub fn of(self, element: &str) -> String {
        self.parts().0.map_or(element.into(), |lanes| format!("<{lanes} x {element}>"))
    }

    pub fn splat(self, value: impl std::fmt::Display) -> String {
        let (lanes, element) = self.parts();
        lanes.map_or(value.to_string(), |lanes| format!("<{}>", vec![format!("{element} {value}"); lanes].join(", ")))
    }
}

impl std::fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

/// Splits IR into comments, strings, names with their sigils, words, runs of white space and single marks.
pub fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let end_of =
            |from: usize, goes_on: fn(u8) -> bool| from + bytes[from..].iter().take_while(|c| goes_on(**c)).count();
        let string_from = |from| (end_of(from, |c| c != b'"') + 1).min(text.len());
        let length = match *bytes.first()? {
            b';' => end_of(0, |c| c != b'\n'),
            b'"' => string_from(1),
            b'%' | b'@' | b'!' if text[1..].starts_with('"') => string_from(2),
            b'%' | b'@' | b'!' | b'#' => end_of(1, is_name),
            c if is_name(c) => end_of(0, is_name),
            c if c.is_ascii_whitespace() => end_of(0, |c| c.is_ascii_whitespace()),
            _ => text.chars().next()?.len_utf8(),
        };
        let token;
        (token, text) = text.split_at(length);
        Some(token)
    })
}

fn is_name(c: u8) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, b'-' | b'$' | b'.' | b'_')
}
