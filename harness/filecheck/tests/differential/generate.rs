//! Makes an input, and a check file that describes it more or less truly.

use proptest::prelude::{Rng, RngExt};
use proptest::test_runner::{RngAlgorithm, TestRng};

/// Few and alike, so that a pattern often has several places to match.
const WORDS: [&str; 30] = [
    "add",
    "mov",
    "Mov",
    "a",
    "ab",
    "abcd",
    "abab",
    "v1",
    "v12",
    "r3",
    "x,",
    "f:",
    "[y]",
    "{z}",
    "(p)",
    "a.b",
    "*",
    "\\",
    "a|b",
    "é",
    "0",
    "3",
    "4",
    "12",
    "007",
    "-4",
    "1f",
    "0x1F",
    "0x0b",
    "18446744073709551615",
];

/// Regular expressions that match some of the words, or parts of them.
const REGEXES: [&str; 24] = [
    ".*",
    ".+",
    "[a-z]+",
    "[^ ]+",
    "[^ ]*",
    "a|ab|abcd",
    "(ab)+",
    "(a|ab)(c|bcd)?",
    "[[:alpha:]]+[0-9]*",
    "v[0-9]{1,2}",
    "[[:digit:]]+",
    "-?[0-9]+",
    "[]y[]+",
    "[\\d]",
    "\\*|\\(p\\)",
    "^",
    "$",
    "[[:space:]]*",
    "[[:space:]]+",
    ".?",
    "a*b*",
    "(a|b)*",
    "[A-Z]ov",
    "[[:<:]]a",
];

/// Patterns and whole directives that are malformed, or nearly so.
const ODDITIES: [&str; 30] = [
    ":",
    "-NOT:",
    "-EMPTY: a",
    "-COUNT-0: a",
    "-COUNT-x: a",
    "-DAG-NOT: a",
    "-NXET: a",
    " : a",
    "_NEXT: a",
    ": {{a",
    ": {{}}",
    ": {{(}}",
    ": {{a{2}}}",
    ": {{*a}}",
    ": {{[b-a]}}",
    ": [[A",
    ": [[1A:a]]",
    ": [[ A]]",
    ": [[UNSET]]",
    ": [[#UNSET]]",
    ": [[#N+]]",
    ": [[#%q,N:]]",
    ": [[#mod(N,2)]]",
    ": [[#div(4,0)]]",
    ": [[@LINE + 1]]",
    ": [[N:a]]",
    "-LABEL: [[A]]",
    "{LITERAL,LITERAL}: a",
    "{OTHER}: a",
    ": [[[A:y]]]",
];

const FLAGS: [(&str, f64); 12] = [
    ("--match-full-lines", 0.1),
    ("--strict-whitespace", 0.1),
    ("-ignore-case", 0.1),
    ("--enable-var-scope", 0.15),
    ("--allow-empty", 0.1),
    ("--allow-deprecated-dag-overlap", 0.08),
    ("--implicit-check-not=r3", 0.06),
    ("-implicit-check-not={{v[0-9][0-9]}}", 0.04),
    ("--comment-prefixes=NOTE", 0.04),
    ("-DWORD=ab", 1.0),
    ("-D#THREE=1+2", 1.0),
    ("-D#%x,$HEX=31", 1.0),
];

pub struct Case {
    pub flags: Vec<String>,
    pub checks: String,
    pub input: String,
}

struct Generator {
    rng: TestRng,
    /// How likely each choice is to be a wrong one.
    sloppiness: f64,
    is_whole_line: bool,
    /// The variables defined so far, with the words that they were meant to take.
    strings: Vec<(String, &'static str)>,
    numbers: Vec<(String, i128)>,
    /// How many of the numbers came before this directive, which alone it may use.
    usable_numbers: usize,
    directives: Vec<String>,
}

impl Case {
    pub fn new(seed: u64) -> Case {
        let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
        let mut flags: Vec<String> =
            FLAGS.iter().filter(|(_, odds)| rng.random_bool(*odds)).map(|(flag, _)| flag.to_string()).collect();
        let mut generator = Generator {
            sloppiness: [0.0, 0.02, 0.08][rng.next_u32() as usize % 3],
            rng,
            is_whole_line: flags.iter().any(|flag| flag == FLAGS[0].0),
            strings: vec![("WORD".into(), "ab")],
            numbers: vec![("THREE".into(), 3), ("$HEX".into(), 31)],
            usable_numbers: 2,
            directives: Vec::new(),
        };
        let lines: Vec<Vec<&str>> = (0..generator.below(9) + 1).map(|_| generator.line()).collect();
        generator.describe(&lines);
        let prefixes: &[&str] = generator.pick(&[&["CHECK"][..], &["CHECK"], &["A", "A-B"], &["CHECK", "GFX9"]]);
        if prefixes.len() > 1 {
            flags.push(format!("--check-prefixes={}", prefixes.join(",")));
            flags.extend(generator.chance(0.9).then(|| "--allow-unused-prefixes".into()));
        }
        let checks = generator.check_file(prefixes);
        Case { flags, checks, input: generator.input(&lines) }
    }
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.rng.random_range(0..limit)
    }

    fn chance(&mut self, odds: f64) -> bool {
        self.rng.random_bool(odds)
    }

    fn slips(&mut self) -> bool {
        self.chance(self.sloppiness)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn line(&mut self) -> Vec<&'static str> {
        (0..self.below(5)).map(|_| self.pick(&WORDS)).collect()
    }

    fn input(&mut self, lines: &[Vec<&str>]) -> String {
        let ending = self.pick(&["\n", "\n", "\n", "\r\n"]);
        let mut text = String::new();
        for words in lines {
            let space = if self.chance(0.15) { self.pick(&["  ", "\t", " \t"]) } else { " " };
            let indent = if self.chance(0.1) && !words.is_empty() { space } else { "" };
            text += &format!("{indent}{}{ending}", words.join(space));
        }
        text.truncate(text.len() - if self.chance(0.1) { ending.len() } else { 0 });
        text
    }

    fn check_file(&mut self, prefixes: &[&str]) -> String {
        if self.slips() && self.directives.len() > 1 {
            let at = self.below(self.directives.len() - 1);
            self.directives.swap(at, at + 1);
        }
        if self.chance(0.12) {
            let (at, oddity) = (self.below(self.directives.len() + 1), self.pick(&ODDITIES));
            self.directives.insert(at, oddity.into());
        }
        let ending = self.pick(&["\n", "\n", " \n", "\r\n"]);
        let mut text = String::new();
        for directive in std::mem::take(&mut self.directives) {
            let lead = match self.slips() {
                true => self.pick(&["; COM: ", "RUN: ", "NOTE: ", "X", "x-", "COM-NEXT: "]),
                false => self.pick(&["", "; ", "// ", "text;"]),
            };
            text += &format!("{lead}{}{directive}{ending}", self.pick(prefixes));
        }
        text
    }

    /// Walks down the input, and says something of most lines.
    fn describe(&mut self, lines: &[Vec<&'static str>]) {
        let (mut at, mut follows_a_match) = (0, false);
        while let Some(words) = lines.get(at) {
            at += 1;
            let could_be_next = follows_a_match != self.slips();
            follows_a_match = true;
            match self.below(12) {
                _ if words.is_empty() && could_be_next => self.directives.push("-EMPTY:".into()),
                _ if words.is_empty() => follows_a_match = false,
                0 => {
                    let forbidden = if self.chance(0.7) { self.pick(&WORDS) } else { self.pick(words) };
                    self.add("-NOT", &[forbidden]);
                    follows_a_match = false;
                }
                1 | 2 => {
                    let group = &lines[at - 1..lines.len().min(at + self.below(3))];
                    let mut pieces: Vec<&[&str]> = group.iter().filter(|it| !it.is_empty()).map(|it| &it[..]).collect();
                    pieces.extend(self.slips().then_some(&words[..1]));
                    while !pieces.is_empty() {
                        let piece = pieces.swap_remove(self.below(pieces.len()));
                        self.add("-DAG", piece);
                    }
                    (at, follows_a_match) = (at + group.len() - 1, false);
                }
                3 => self.directives.push(format!("-LABEL: {}", words.join(" "))),
                4 if words.len() > 1 && !self.is_whole_line => {
                    let (first, second) = words.split_at(self.below(words.len() - 1) + 1);
                    self.add("", first);
                    self.add("-SAME", second);
                }
                5 if !self.is_whole_line => {
                    let count = words.len() + usize::from(self.slips());
                    self.directives.push(format!("-COUNT-{count}: {{{{[^[:space:]]+}}}}"));
                }
                6 => self.directives.push(format!("{{LITERAL}}: {}", words.join(" "))),
                7..10 if could_be_next => self.add("-NEXT", words),
                _ => self.add("", words),
            }
        }
        if self.directives.is_empty() || self.chance(0.1) {
            let forbidden = self.pick(&WORDS);
            self.add("-NOT", &[forbidden]);
        }
    }

    fn add(&mut self, suffix: &str, words: &[&'static str]) {
        self.usable_numbers = self.numbers.len();
        let kept = if self.is_whole_line || self.chance(0.6) { words } else { &words[self.below(words.len())..] };
        let pattern: Vec<String> = kept.iter().map(|word| self.pattern(word)).collect();
        let gap = self.pick(&[" ", " ", " ", "", "\t "]);
        self.directives.push(format!("{suffix}:{gap}{}", pattern.join(" ")));
    }

    fn pattern(&mut self, word: &'static str) -> String {
        let word = if self.slips() { self.pick(&WORDS) } else { word };
        let regex = if self.chance(0.2) { self.pick(&REGEXES) } else { self.pick(&["[^ ]+", ".+", "[^[:space:]]*"]) };
        let known = self.strings.iter().rfind(|(_, value)| *value == word).map(|(name, _)| name.clone());
        match (self.below(10), number(word), known) {
            (0..6, Some((format, value)), _) => self.numeric(format, value),
            (0..6, _, Some(name)) => format!("[[{name}]]"),
            (0 | 1, ..) => format!("{{{{{regex}}}}}"),
            (2 | 3, ..) => {
                let name = self.pick(&["A", "B", "C", "D", "$E", "$F"]);
                self.strings.retain(|(other, _)| other != name);
                self.strings.push((name.into(), word));
                format!("[[{name}:{regex}]]")
            }
            (4, ..) => format!("{word}{{{{{}}}}}", self.pick(&[".*", "x?", " *", "(z|y)*"])),
            (5, ..) if self.chance(0.1) => word.to_uppercase(),
            _ => word.into(),
        }
    }

    fn numeric(&mut self, format: &str, value: i128) -> String {
        let format = if self.slips() { self.pick(&["", "%d,", "%x,", "%#X,", "%.2u,", "%.3d,"]) } else { format };
        let nth = self.below(self.usable_numbers);
        let (other, its_value) = self.numbers[nth].clone();
        let difference = value - its_value + i128::from(self.slips());
        let expression = match self.below(7) {
            0 => format!("{other}{difference:+}"),
            1 => format!("add({other}, {difference})"),
            2 => format!("== sub(mul({other},2), {other} - ({difference}))"),
            3 => format!("max(min({other}, {value}), div({}, 2))", value * 2),
            4 => format!("@LINE{:+}", value - 1 - self.directives.len() as i128),
            _ => String::new(),
        };
        // With no format of its own, an expression has that of its variable.
        let format = if format.is_empty() && !expression.is_empty() && self.chance(0.7) { "%u," } else { format };
        if self.chance(0.4) {
            return format!("[[#{format}{expression}]]");
        }
        let name = if self.slips() { "N".into() } else { format!("N{}", self.numbers.len()) };
        self.numbers.push((name.clone(), value));
        format!("[[#{format}{name}:{expression}]]")
    }
}

/// The format and the value of a word that is a number.
fn number(word: &str) -> Option<(&'static str, i128)> {
    Some(match word {
        "007" => ("%.3u,", 7),
        "-4" => ("%d,", -4),
        "1f" => ("%x,", 31),
        "0x1F" => ("%#X,", 31),
        "0x0b" => ("%#.2x,", 11),
        _ => ("", word.parse().ok()?),
    })
}
