//! Tokens.

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0c\u{feff}]+")]
#[logos(skip(r";[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
#[logos(subpattern name = r#"([-a-zA-Z$._0-9]+|"[^"]*")"#)]
pub enum Token {
    #[regex(r"%(?&name)")]
    Local,
    #[regex(r"@(?&name)")]
    Global,
    #[regex(r"\$(?&name)", priority = 10)]
    Comdat,
    #[regex(r"(?&name):")]
    Label,
    #[regex(r"[a-zA-Z_][a-zA-Z_0-9]*")]
    Word,
    #[regex(r#""[^"]*""#)]
    String,
    #[regex(r"-?[0-9]+")]
    #[regex(r"[us]0x[0-9a-fA-F]+", priority = 20)]
    Integer,
    #[regex(r"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?")]
    #[regex(r"[-+]?0x[0-9a-fA-F]+\.[0-9a-fA-F]*[pP][-+]?[0-9]+")]
    #[regex(r"(0x[HRKLM]?|f0x)[0-9a-fA-F]+", priority = 20)]
    #[regex(r"[-+](inf|qnan|s?nan\(0x[0-9a-fA-F]+\))")]
    Float,
    #[regex(r"![0-9]+")]
    Node,
    #[regex(r"![-a-zA-Z$._\\][-a-zA-Z$._\\0-9]*")]
    MetadataName,
    #[regex(r"#[0-9]+")]
    Group,
    #[regex(r"#dbg_[a-z_]+")]
    DebugRecord,
    /// An entry of a ThinLTO summary.
    #[regex(r"\^[0-9]+")]
    Summary,
    #[regex(r"[=,*\[\]{}()<>!|:]|\.\.\.")]
    Punctuation,
    Invalid,
    End,
}
