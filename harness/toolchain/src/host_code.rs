//! Leaving out the host code of a HIP source where clang refuses it.
//!
//! Clang checks a whole file even when it compiles only the device's half, and our headers cannot declare every
//! library that a `main` may call. So each host statement that it objects to is blanked out, with every line and
//! column kept, until it objects to none. Device code is never touched: an error there is the user's to see.

use std::ops::Range;
use std::path::PathBuf;

/// What marks a declaration as the device's.
const DEVICE_WORDS: [&str; 6] =
    ["__global__", "__device__", "__constant__", "__shared__", "__managed__", "__attribute__"];

/// Where clang objects, as it prints it with `-fno-caret-diagnostics`.
#[derive(Debug, PartialEq)]
pub struct Objection {
    pub file: PathBuf,
    pub line: usize,
    pub column: usize,
    /// The header that an `#include` did not find.
    pub missing_header: Option<String>,
}

/// Each error, at the first of its places that `is_users`. One inside a library's template is put where that is used.
pub fn objections(stderr: &str, is_users: impl Fn(&std::path::Path) -> bool) -> Vec<Objection> {
    let (mut found, mut is_placed) = (Vec::new(), true);
    for line in stderr.lines() {
        let error = line.split_once(": error: ").or(line.split_once(": fatal error: "));
        let Some((place, message)) = error.or(line.split_once(": note: ").filter(|_| !is_placed)) else { continue };
        let mut parts = place.rsplitn(3, ':');
        let (Some(Ok(column)), Some(Ok(line)), Some(file)) =
            (parts.next().map(str::parse), parts.next().map(str::parse), parts.next())
        else {
            continue;
        };
        is_placed = is_users(file.as_ref());
        let header = message.split_once("' file not found").and_then(|(name, _)| name.strip_prefix('\''));
        found.extend(is_placed.then(|| Objection {
            file: file.into(),
            line,
            column,
            missing_header: header.map(String::from),
        }));
    }
    found
}

/// The text without the host statements at these places. It is `None` if one of
/// them is in device code. With `is_impatient`, whole declarations and bodies go.
pub fn without(text: &str, objections: &[&Objection], is_impatient: bool) -> Option<String> {
    let (code, mut new) = (code_only(text), text.as_bytes().to_vec());
    let starts: Vec<usize> = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let mut cuts: Vec<Range<usize>> = Vec::new();
    for objection in objections {
        let start = *starts.get(objection.line.checked_sub(1)?)?;
        let (at, end) =
            (start + objection.column.saturating_sub(1), starts.get(objection.line).map_or(text.len(), |it| *it));
        if objection.missing_header.is_some() {
            blank(&mut new[start..end]);
        } else {
            let item = host_item(&code, 0..code.len(), at)?;
            // A class goes whole, so that no kernel can be compiled with a part of it.
            let is_function = |body: &Range<usize>| code[item.start..body.start].contains(&b'(');
            let body = body_of(&code, item.clone()).filter(|body| body.contains(&at) && is_function(body));
            cuts.push(body.map_or(item, |body| if is_impatient { body } else { statement(&code, body, at) }));
        }
    }
    // Inner statements go first, so that one around them has the last word.
    cuts.sort_by_key(Range::len);
    for cut in cuts {
        // The layout of the conditionals must stay whole, and only code is blank in `code`.
        let is_directive = |at: usize| code[at] == DIRECTIVE;
        cut.clone().filter(|&at| !is_directive(at)).for_each(|at| blank(&mut new[at..=at]));
        // A launch is what instantiates a kernel's template, so its name stays, as an expression with no effect.
        for name in launched_templates(&code, cut.clone()) {
            new[name.clone()].copy_from_slice(&text.as_bytes()[name.clone()]);
            new[name.end..name.end + 3].copy_from_slice(&[LAUNCHED; 3]);
            new[name.start - 1] = LAUNCHING;
        }
        if let Some(last) = cut.clone().rfind(|&at| new[at] == b' ') {
            new[last] = b';';
        }
    }
    Some(String::from_utf8_lossy(&new).replace(char::from(LAUNCHING), "(void)&").replace("\x02\x02\x02", ";"))
}

/// Stand-ins that no source has. In `code`, each byte of a preprocessor line is [`DIRECTIVE`].
const LAUNCHING: u8 = 1;
const LAUNCHED: u8 = 2;
const DIRECTIVE: u8 = 3;

fn blank(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| !matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
}

/// The text with its comments, literals and preprocessor lines blanked out.
fn code_only(text: &str) -> Vec<u8> {
    let (bytes, mut code, mut at) = (text.as_bytes(), text.as_bytes().to_vec(), 0);
    let past = |from: usize, mark: &[u8]| {
        let found = bytes.get(from..).and_then(|rest| rest.windows(mark.len()).position(|it| it == mark));
        found.map_or(bytes.len(), |found| from + found + mark.len())
    };
    let unescaped = |mut at: usize, end: u8| {
        while at < bytes.len() && bytes[at] != end && bytes[at] != b'\n' {
            at += if bytes[at..].starts_with(b"\\\r\n") { 3 } else { 1 + usize::from(bytes[at] == b'\\') };
        }
        bytes.len().min(at + 1)
    };
    while at < bytes.len() {
        let follows_digit = || at > 0 && bytes[at - 1].is_ascii_hexdigit() && !bytes[..at].ends_with(b"u8");
        let (end, filler) = match bytes[at..] {
            [b'/', b'/', ..] => (unescaped(at, b'\n'), b' '),
            [b'/', b'*', ..] => (past(at + 2, b"*/"), b' '),
            [b'#', ..] => (unescaped(at, b'\n'), DIRECTIVE),
            [b'R', b'"', ..] => {
                let open = past(at, b"(");
                (past(open, &[b")", &bytes[at + 2..(open - 1).max(at + 2)], b"\""].concat()), b' ')
            }
            [b'\'', ..] if follows_digit() => (at + 1, b' '),
            [quote @ (b'"' | b'\''), ..] => (unescaped(at + 1, quote), b' '),
            _ => (at + 1, bytes[at]),
        };
        code[at..end].fill(filler);
        at = end;
    }
    code
}

fn words(code: &[u8]) -> impl Iterator<Item = &[u8]> {
    code.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').filter(|word| !word.is_empty())
}

/// The statements or declarations in a range. Each ends at a `;`, or at a `}` that nothing continues.
fn pieces(code: &[u8], range: Range<usize>) -> Vec<Range<usize>> {
    let (mut pieces, mut start, mut depth) = (Vec::new(), range.start, 0usize);
    for at in range.clone() {
        depth =
            (depth + usize::from(b"({[".contains(&code[at]))).saturating_sub(usize::from(b")}]".contains(&code[at])));
        let goes_on = || {
            let rest = &code[at + 1..range.end];
            let rest = &rest[rest.iter().take_while(|byte| **byte <= b' ').count()..];
            let next = words(&rest[..rest.len().min(8)]).next().filter(|word| rest.starts_with(word));
            matches!(next, Some(b"else" | b"catch"))
                || code[at] == b'}' && rest.first().is_some_and(|it| b";,.{<>=+-*/?:".contains(it))
        };
        if depth == 0 && b";}".contains(&code[at]) && !goes_on() {
            pieces.push(start..at + 1);
            start = at + 1;
        }
    }
    pieces
}

/// What is inside a piece's last outermost braces.
fn body_of(code: &[u8], piece: Range<usize>) -> Option<Range<usize>> {
    blocks(code, piece).pop()
}

/// The insides of the braces in a piece that no other bracket encloses.
fn blocks(code: &[u8], piece: Range<usize>) -> Vec<Range<usize>> {
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for at in piece {
        match code[at] {
            b'(' | b'{' | b'[' => open.push(at),
            b')' | b'}' | b']' => {
                found.extend(open.pop().filter(|it| open.is_empty() && code[*it] == b'{').map(|it| it + 1..at))
            }
            _ => {}
        }
    }
    found
}

/// The declaration that holds `at`, inside any namespace or class that also holds device code, unless it is the device's.
fn host_item(code: &[u8], mut range: Range<usize>, at: usize) -> Option<Range<usize>> {
    loop {
        let piece = pieces(code, range).into_iter().find(|piece| piece.contains(&at))?;
        let has_device_code =
            words(&code[piece.clone()]).any(|word| DEVICE_WORDS.iter().any(|it| it.as_bytes() == word));
        let body = body_of(code, piece.clone()).filter(|body| body.contains(&at));
        let head = &code[piece.start..body.as_ref().map_or(piece.end, |body| body.start)];
        let is_scope = !head.contains(&b'(') && !head.contains(&b'=') && !words(head).any(|word| word == b"enum");
        match body {
            Some(body)
                if is_scope
                    && (has_device_code || words(head).any(|word| matches!(word, b"namespace" | b"extern"))) =>
            {
                range = body
            }
            // The device may call a constexpr function, and may hold a structure, whose layout must not change.
            _ => {
                let is_field = !head.contains(&b'(') && is_in_class(code, piece.start);
                let is_shared = is_field || words(head).any(|word| word == b"constexpr");
                return (!has_device_code && !is_shared).then_some(piece);
            }
        }
    }
}

/// Whether the innermost brace that is open at `at` is that of a class.
fn is_in_class(code: &[u8], at: usize) -> bool {
    let mut depth = 0;
    let open = code[..at].iter().rposition(|byte| {
        depth += i32::from(*byte == b'}') - i32::from(*byte == b'{');
        depth < 0
    });
    let head = open.and_then(|open| code[..open].rsplit(|byte| b";{}".contains(byte)).next());
    head.is_some_and(|head| words(head).any(|word| matches!(word, b"struct" | b"class" | b"union")))
}

/// The innermost statement that holds `at`, in a function's body.
fn statement(code: &[u8], mut body: Range<usize>, at: usize) -> Range<usize> {
    loop {
        let Some(piece) = pieces(code, body.clone()).into_iter().find(|piece| piece.contains(&at)) else { return body };
        let holds_statements = |block: &Range<usize>| block.contains(&at) && code[block.clone()].contains(&b';');
        match blocks(code, piece.clone()).into_iter().find(holds_statements) {
            Some(block) => body = block,
            None => return piece,
        }
    }
}

/// Each `name<arguments>` that stands before `<<<`, and after a blank that can be written over.
fn launched_templates(code: &[u8], range: Range<usize>) -> Vec<Range<usize>> {
    let name_before = |chevrons: usize| {
        let close = code[range.start..chevrons].iter().rposition(|byte| *byte > b' ').map(|it| range.start + it)?;
        let mut depth = 0;
        let open = code[range.start..=close].iter().rposition(|byte| {
            depth += i32::from(*byte == b'>') - i32::from(*byte == b'<');
            depth == 0
        });
        let open = range.start + open.filter(|_| code[close] == b'>')?;
        let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_:".contains(byte);
        let start = open - code[range.start..open].iter().rev().take_while(is_name).count();
        (start > range.start && start < open && code[start - 1] == b' ').then_some(start..chevrons)
    };
    range.clone().filter(|&at| code[at..range.end].starts_with(b"<<<")).filter_map(name_before).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Cuts at each `@`, which is not part of the text, and squeezes the blanks out of the result.
    fn cut(marked: &str) -> Option<String> {
        let place = |(at, _): (usize, &str)| {
            let before = marked[..at].replace('@', "");
            let column = before.rsplit('\n').next().unwrap().len() + 1;
            Objection { file: "".into(), line: before.matches('\n').count() + 1, column, missing_header: None }
        };
        let places: Vec<Objection> = marked.match_indices('@').map(place).collect();
        let text = without(&marked.replace('@', ""), &Vec::from_iter(&places), false)?;
        assert_eq!(text.lines().count(), marked.lines().count());
        Some(text.split_whitespace().collect())
    }

    #[test]
    fn only_the_statement_goes() {
        assert_eq!(cut("int main() { a(); @b(\"};\");\n c(); }").unwrap(), "intmain(){a();;c();}");
        assert_eq!(cut("void f() { for (;;) { a(); @b(); } }").unwrap(), "voidf(){for(;;){a();;}}");
        assert_eq!(cut("void f() { if (@a) { b(); } else { c(); } d(); }").unwrap(), "voidf(){;d();}");
        assert_eq!(cut("namespace n { @T x; __device__ int y; }").unwrap(), "namespacen{;__device__inty;}");
    }

    #[test]
    fn a_launch_still_instantiates_its_kernel() {
        assert_eq!(cut("void f() { k<A<1>><<<1, 1, 0, @s>>>(p); }").unwrap(), "voidf(){(void)&k<A<1>>;;}");
    }

    #[test]
    fn what_the_device_may_use_stays() {
        for text in [
            "__global__ void k() { @a(); }",
            "struct S { @T x; __device__ int f(); };",
            "constexpr int f() { @a(); return 1; }",
        ] {
            assert_eq!(cut(text), None, "{text}");
        }
    }

    #[test]
    fn damaged_text_is_no_trouble() {
        let whole = "#if A\nnamespace n { /* { */ void f() { R\"x(})x\"; '\\''; 1'0; k<é><<<1, 1>>>(); } }\n#endif\n";
        for (start, _) in whole.char_indices() {
            for (end, _) in whole.char_indices().filter(|(end, _)| *end >= start) {
                let text = [&whole[..start], &whole[end..]].concat();
                let objection = Objection { file: "".into(), line: 2, column: end - start, missing_header: None };
                let kept = without(&text, &[&objection], start % 2 == 0).map(|new| new.matches('\n').count());
                assert!(kept.is_none_or(|lines| lines == text.matches('\n').count()), "{text}");
            }
        }
    }
}
