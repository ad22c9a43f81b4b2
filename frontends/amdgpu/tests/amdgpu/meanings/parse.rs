//! The syntax of formulas.

use anyhow::{Context, Result, bail, ensure};

#[derive(Clone, Debug)]
pub enum Expression {
    /// A name or a number.
    Word(String),
    /// An operator is a call of its sign, and `a[i]` is a call of `[`.
    Call(String, Vec<Expression>),
}

/// Parses `left = right`.
pub fn statement(text: &str) -> Result<(Expression, Expression)> {
    let (left, right) = text.split_once('=').with_context(|| format!("no `=` in `{text}`"))?;
    Ok((whole(left)?, whole(right)?))
}

fn whole(mut text: &str) -> Result<Expression> {
    let parsed = expression(&mut text)?;
    ensure!(text.trim().is_empty(), "cannot read `{text}`");
    Ok(parsed)
}

fn eat(text: &mut &str, token: &str) -> bool {
    text.trim_start().strip_prefix(token).map(|rest| *text = rest).is_some()
}

/// Operators have no precedence, and apply from left to right.
fn expression(text: &mut &str) -> Result<Expression> {
    let mut left = term(text)?;
    while let Some(sign) = ["+", "-", "*", "/", "&", "|", "^", "<<", ">>"].into_iter().find(|sign| eat(text, sign)) {
        left = Expression::Call(sign.into(), vec![left, term(text)?]);
    }
    Ok(left)
}

fn term(text: &mut &str) -> Result<Expression> {
    if eat(text, "(") {
        return Ok(list(text, ")")?.remove(0));
    }
    let sign = if eat(text, "-") { "-" } else { "" };
    let rest = text.trim_start();
    let (word, rest) =
        rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && !"_.:".contains(c)).unwrap_or(rest.len()));
    ensure!(!word.is_empty(), "cannot read `{rest}`");
    let word = format!("{sign}{word}");
    *text = rest;
    Ok(if eat(text, "(") {
        Expression::Call(word, list(text, ")")?)
    } else if eat(text, "[") {
        Expression::Call("[".into(), vec![Expression::Word(word), list(text, "]")?.remove(0)])
    } else {
        Expression::Word(word)
    })
}

fn list(text: &mut &str, end: &str) -> Result<Vec<Expression>> {
    let mut items = vec![expression(text)?];
    while !eat(text, end) {
        if !eat(text, ",") {
            bail!("no `{end}` before `{text}`");
        }
        items.push(expression(text)?);
    }
    Ok(items)
}
