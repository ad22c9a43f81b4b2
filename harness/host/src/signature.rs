//! The headers of functions, in IR as LLVM prints it.

use wavecheck_toolchain::ir_text::tokens;

/// What a `define` or `declare` line says.
pub struct Signature {
    /// With its `@`.
    pub name: String,
    /// The words before the name: linkage, calling convention, attributes and the result type.
    pub prefix: Vec<String>,
    pub params: Vec<Parameter>,
}

pub struct Parameter {
    /// Its tokens: the type, the attributes and, in a definition, the name.
    words: Vec<String>,
}

impl Signature {
    pub fn parse(line: &str) -> Option<Signature> {
        let mut words = tokens(line).filter(|token| !token.trim().is_empty());
        let mut prefix = Vec::new();
        let name = loop {
            match words.next()? {
                name if name.starts_with('@') => break name.into(),
                word => prefix.push(word.into()),
            }
        };
        let mut params = vec![Parameter { words: Vec::new() }];
        let mut depth = 0;
        for word in words.skip(1) {
            depth += nesting(word);
            match (word, depth) {
                (_, ..0) => break,
                (",", 0) => params.push(Parameter { words: Vec::new() }),
                _ => params.last_mut()?.words.push(word.into()),
            }
        }
        params.retain(|param| !param.words.is_empty());
        Some(Signature { name, prefix, params })
    }

    pub fn has(&self, word: &str) -> bool {
        self.prefix.iter().any(|known| known == word)
    }

    /// The result type, once address spaces are gone.
    pub fn result(&self) -> String {
        let mut depth = 0;
        let start = self.prefix.iter().rposition(|word| {
            depth += nesting(word);
            depth == 0
        });
        self.prefix[start.unwrap_or(0)..].join(" ")
    }
}

impl Parameter {
    /// Its type, without any address space.
    pub fn ty(&self) -> String {
        let is_call = self.words[0] == "target";
        enclosed(&self.words, usize::from(is_call)).map_or_else(String::new, |end| self.words[..=end].join(" "))
    }

    /// What stands in the parentheses of an attribute such as `addrspace` or `byval`.
    pub fn attribute(&self, name: &str) -> Option<String> {
        let open = self.words.iter().position(|word| word == name)? + 1;
        Some(self.words.get(open + 1..enclosed(&self.words, open)?)?.join(" "))
    }

    pub fn alignment(&self) -> Option<&str> {
        self.words.iter().skip_while(|word| *word != "align").nth(1).map(String::as_str)
    }

    /// The name that the source gave it.
    pub fn name(&self) -> Option<String> {
        let name = self.words[1..].last()?.strip_prefix('%')?;
        name.parse::<u32>().is_err().then(|| name.trim_end_matches(".coerce").into())
    }
}

/// The index of the word that closes whatever opens at `start`.
fn enclosed(words: &[String], start: usize) -> Option<usize> {
    let mut depth = 0;
    (start..words.len()).find(|&index| {
        depth += nesting(&words[index]);
        depth == 0
    })
}

fn nesting(word: &str) -> i32 {
    i32::from(matches!(word, "(" | "[" | "{" | "<")) - i32::from(matches!(word, ")" | "]" | "}" | ">"))
}
