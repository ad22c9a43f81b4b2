//! The syntax of POSIX extended regular expressions.

/// The greatest count in `{M,N}`.
const MOST_REPEATS: u32 = 255;
/// The deepest nesting of parentheses.
const MOST_DEPTH: usize = 100;
/// The most states that one expression may unroll to.
const MOST_STATES: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub enum Node {
    Byte(ByteSet),
    Assert(Assertion),
    Sequence(Vec<Node>),
    /// Alternatives in parentheses, or at the top.
    Choice(Vec<Node>),
    Repeat {
        node: Box<Node>,
        least: u32,
        most: Option<u32>,
    },
    /// `\1` to `\9`.
    BackReference(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Assertion {
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    pub fn of(bytes: impl IntoIterator<Item = u8>) -> ByteSet {
        let mut set = ByteSet::default();
        bytes.into_iter().for_each(|byte| set.0[usize::from(byte >> 6)] |= 1 << (byte & 63));
        set
    }

    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 != 0
    }

    /// Every other byte but the newline.
    fn negated(self) -> ByteSet {
        let [first, second, third, fourth] = self.0;
        ByteSet([!(first | 1 << b'\n'), !second, !third, !fourth])
    }
}

impl Node {
    /// The sum of `weigh` over this node and all those inside it.
    pub fn total(&self, weigh: &impl Fn(&Node) -> usize) -> usize {
        weigh(self)
            + match self {
                Node::Sequence(nodes) | Node::Choice(nodes) => nodes.iter().map(|node| node.total(weigh)).sum(),
                Node::Repeat { node, .. } => node.total(weigh),
                _ => 0,
            }
    }

    fn states(&self) -> u64 {
        match self {
            Node::Sequence(nodes) | Node::Choice(nodes) => nodes.iter().map(Node::states).fold(1, u64::saturating_add),
            Node::Repeat { node, least, most } => node.states().saturating_mul(most.unwrap_or(*least).max(1).into()),
            _ => 1,
        }
    }
}

/// Gives a [`Node::Choice`] of [`Node::Sequence`]s. With `ignore_case`, it is for matching text in lower case.
pub fn parse(regex: &[u8], ignore_case: bool) -> Result<Node, &'static str> {
    let mut parser = Parser { rest: regex, ignore_case };
    let node = parser.choice(0)?;
    if !parser.rest.is_empty() {
        return Err("a `)` closes nothing");
    }
    if node.states() > MOST_STATES { Err("its counted repetitions unroll to over a million states") } else { Ok(node) }
}

struct Parser<'a> {
    rest: &'a [u8],
    ignore_case: bool,
}

impl Parser<'_> {
    fn eat(&mut self, text: &[u8]) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn at_repetition(&self) -> bool {
        matches!(self.rest, [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..])
    }

    fn choice(&mut self, depth: usize) -> Result<Node, &'static str> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat(b"|") {
            let mut sequence = Vec::new();
            while !matches!(self.rest, [] | [b'|' | b')', ..]) {
                sequence.push(self.repeated(depth)?);
            }
            if sequence.is_empty() {
                return Err("it is empty, or has an empty alternative");
            }
            branches.push(Node::Sequence(sequence));
        }
        Ok(Node::Choice(branches))
    }

    fn repeated(&mut self, depth: usize) -> Result<Node, &'static str> {
        if self.at_repetition() {
            return Err("a repetition has nothing to repeat");
        }
        let node = self.atom(depth)?;
        if !self.at_repetition() || matches!(node, Node::Assert(Assertion::LineStart)) {
            return Ok(node);
        }
        let (least, most) = match self.next() {
            Some(b'*') => (0, None),
            Some(b'+') => (1, None),
            Some(b'?') => (0, Some(1)),
            _ => {
                let least = self.count()?.unwrap_or(0);
                let most = if self.eat(b",") { self.count()? } else { Some(least) };
                if !self.eat(b"}") || most.is_some_and(|most| most < least) {
                    return Err("a count must be {N}, {M,} or {M,N}; before a closing `}}`, put it in parentheses");
                }
                (least, most)
            }
        };
        Ok(Node::Repeat { node: Box::new(node), least, most })
    }

    fn count(&mut self) -> Result<Option<u32>, &'static str> {
        let mut count = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            self.rest = rest;
            if *count.insert(count.unwrap_or(0) * 10 + u32::from(digit - b'0')) > MOST_REPEATS {
                return Err("a count is over 255");
            }
        }
        Ok(count)
    }

    fn atom(&mut self, depth: usize) -> Result<Node, &'static str> {
        Ok(match self.next().unwrap_or(0) {
            b'(' if depth == MOST_DEPTH => return Err("parentheses nest over 100 deep"),
            b'(' if self.eat(b")") => Node::Choice(vec![Node::Sequence(Vec::new())]),
            b'(' => {
                let inner = self.choice(depth + 1)?;
                self.eat(b")").then_some(inner).ok_or("a `(` is never closed")?
            }
            b'^' => Node::Assert(Assertion::LineStart),
            b'$' => Node::Assert(Assertion::LineEnd),
            b'.' => Node::Byte(ByteSet::default().negated()),
            b'[' if self.eat(b"[:<:]]") => Node::Assert(Assertion::WordStart),
            b'[' if self.eat(b"[:>:]]") => Node::Assert(Assertion::WordEnd),
            b'[' => Node::Byte(self.bracket()?),
            b'\\' => match self.next().ok_or("it ends with a backslash")? {
                digit @ b'1'..=b'9' => Node::BackReference(usize::from(digit - b'0')),
                byte => Node::Byte(self.set([byte])),
            },
            byte => Node::Byte(self.set([byte])),
        })
    }

    fn set(&self, bytes: impl IntoIterator<Item = u8>) -> ByteSet {
        ByteSet::of(bytes.into_iter().map(|byte| if self.ignore_case { byte.to_ascii_lowercase() } else { byte }))
    }

    /// A backslash in brackets is itself.
    fn bracket(&mut self) -> Result<ByteSet, &'static str> {
        let is_negated = self.eat(b"^");
        let mut members: Vec<u8> = [b']', b'-'].into_iter().find(|&first| self.eat(&[first])).into_iter().collect();
        while !self.eat(b"]") {
            if self.eat(b"-]") {
                members.push(b'-');
                break;
            } else if self.eat(b"[:") {
                let is_member = self.class()?;
                members.extend((0..=127).filter(is_member));
            } else if self.eat(b"-") {
                return Err("a `-` in brackets must be first, last or part of a range");
            } else {
                let first = self.member()?;
                let last = if !self.rest.starts_with(b"-]") && self.eat(b"-") { self.member()? } else { first };
                if last < first {
                    return Err("a range ends before it starts");
                }
                members.extend(first..=last);
            }
        }
        let set = self.set(members);
        Ok(if is_negated { set.negated() } else { set })
    }

    fn member(&mut self) -> Result<u8, &'static str> {
        match *self.rest {
            [b'[', b'.', byte, b'.', b']', ref rest @ ..] | [b'[', b'=', byte, b'=', b']', ref rest @ ..] => {
                self.rest = rest;
                Ok(byte)
            }
            [b'[', b'.' | b'=', ..] => Err("a collating element must be one character"),
            _ => self.next().ok_or("a `[` is never closed"),
        }
    }

    fn class(&mut self) -> Result<fn(&u8) -> bool, &'static str> {
        type Test = fn(&u8) -> bool;
        const CLASSES: [(&[u8], Test); 12] = [
            (b"alnum:]", u8::is_ascii_alphanumeric),
            (b"alpha:]", u8::is_ascii_alphabetic),
            (b"blank:]", |byte| matches!(byte, b' ' | b'\t')),
            (b"cntrl:]", u8::is_ascii_control),
            (b"digit:]", u8::is_ascii_digit),
            (b"graph:]", u8::is_ascii_graphic),
            (b"lower:]", u8::is_ascii_lowercase),
            (b"print:]", |byte| matches!(byte, b' '..=b'~')),
            (b"punct:]", u8::is_ascii_punctuation),
            (b"space:]", |byte| matches!(byte, b' ' | b'\t'..=b'\r')),
            (b"upper:]", u8::is_ascii_uppercase),
            (b"xdigit:]", u8::is_ascii_hexdigit),
        ];
        CLASSES.into_iter().find(|(name, _)| self.eat(name)).map(|(_, test)| test).ok_or("it names an unknown class")
    }
}
