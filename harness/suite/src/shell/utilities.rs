//! The commands that run inside the runner, so that they need no LLVM and no new process.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use super::{Exit, State};

/// Gives an exit status, or the message of a failure.
pub type Utility = fn(&mut Call) -> Result<i32, String>;

pub struct Call<'a> {
    pub args: &'a [OsString],
    pub state: &'a State,
    pub stdin: File,
    pub stdout: File,
    pub stderr: File,
    pub warnings: Vec<String>,
}

/// The utility that a command names, and its arguments.
pub fn find(command: &[OsString]) -> Option<(Utility, &[OsString])> {
    let utility: Utility = match command[0].to_str()? {
        "FileCheck" => file_check,
        "count" => count,
        "split-file" => split_file,
        "echo" => echo,
        ":" | "true" => |_| Ok(0),
        "false" => |_| Ok(1),
        _ => return None,
    };
    Some((utility, &command[1..]))
}

impl Call<'_> {
    pub fn run(mut self, utility: Utility) -> (Exit, Vec<String>) {
        let status = utility(&mut self).unwrap_or_else(|message| {
            let _ = writeln!(self.stderr, "{message}");
            1
        });
        (Exit::Status(status), self.warnings)
    }

    /// A reader that wants no more is no failure.
    fn print(&mut self, bytes: &[u8]) -> Result<(), String> {
        match self.stdout.write_all(bytes) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(format!("cannot write: {error}")),
            _ => Ok(()),
        }
    }
}

fn file_check(call: &mut Call) -> Result<i32, String> {
    let standing = call.state.variable("FILECHECK_OPTS").unwrap_or_default().to_string_lossy();
    let args: Vec<OsString> = standing.split_whitespace().map(OsString::from).chain(call.args.to_vec()).collect();
    let outcome = wavecheck_filecheck::run(&args, &call.state.directory, &mut call.stdin);
    call.print(outcome.stdout.as_bytes())?;
    let _ = call.stderr.write_all(outcome.stderr.as_bytes());
    call.warnings = outcome.warnings;
    Ok(outcome.status.into())
}

fn count(call: &mut Call) -> Result<i32, String> {
    let expected = call.args.first().filter(|_| call.args.len() == 1).and_then(|arg| arg.to_str()?.parse().ok());
    let expected: usize = expected.ok_or("count: it takes one argument, the number of lines")?;
    let (mut input, mut lines) = (BufReader::new(&call.stdin), 0);
    while let chunk @ [_, ..] = input.fill_buf().map_err(|error| format!("count: {error}"))? {
        lines += chunk.iter().filter(|&&byte| byte == b'\n').count();
        let length = chunk.len();
        input.consume(length);
    }
    if lines == expected { Ok(0) } else { Err(format!("Expected {expected} lines, got {lines}.")) }
}

fn echo(call: &mut Call) -> Result<i32, String> {
    let is_flag = |arg: &&OsString| ["-e", "-n", "-en", "-ne"].iter().any(|flag| *arg == *flag);
    let (flags, words) = call.args.split_at(call.args.iter().take_while(is_flag).count());
    let has = |letter| flags.iter().any(|flag| flag.as_bytes().contains(&letter));
    let mut text = words.iter().map(|word| word.as_bytes()).collect::<Vec<_>>().join(&b' ');
    if has(b'e') {
        text = unescaped(&text);
    }
    text.extend((!has(b'n')).then_some(b'\n'));
    call.print(&text).map(|()| 0)
}

fn unescaped(mut rest: &[u8]) -> Vec<u8> {
    let number = |digits: &[u8], radix: u32, most: usize| {
        let digits = digits.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
        digits.fold((0u32, 0), |(value, length), digit| (value * radix + digit, length + 1))
    };
    let mut bytes = Vec::new();
    while let [first, after @ ..] = rest {
        let (byte, length) = match (first, after) {
            (b'\\', [b'x', digit, ..]) if digit.is_ascii_hexdigit() => {
                let (value, length) = number(&after[1..], 16, 2);
                (value as u8, length + 1)
            }
            (b'\\', [b'0'..=b'7', ..]) => {
                let (value, length) = number(after, 8, 3);
                (value as u8, length)
            }
            (b'\\', [letter, ..]) => match b"\\abfnrtv".iter().position(|known| known == letter) {
                Some(index) => (b"\\\x07\x08\x0c\n\r\t\x0b"[index], 1),
                None => (b'\\', 0),
            },
            _ => (*first, 0),
        };
        bytes.push(byte);
        rest = &after[length..];
    }
    bytes
}

fn split_file(call: &mut Call) -> Result<i32, String> {
    let (mut keeps_line_numbers, mut paths) = (false, Vec::new());
    for arg in call.args {
        match arg.to_str().filter(|text| text.starts_with('-')).map(|flag| flag.trim_start_matches('-')) {
            Some("leading-lines") => keeps_line_numbers = true,
            Some("no-leading-lines") => keeps_line_numbers = false,
            Some("") | None => paths.push(Path::new(arg)),
            Some(_) => return Err(format!("split-file: unknown flag `{}`", arg.display())),
        }
    }
    let [input, folder] = paths[..] else { return Err("split-file: it takes a file and a folder".into()) };
    let failed = |path: &Path, error: std::io::Error| format!("split-file: {}: {error}", path.display());
    let mut text = Vec::new();
    let read = match input == "-" {
        true => call.stdin.read_to_end(&mut text),
        false => File::open(call.state.directory.join(input)).and_then(|mut file| file.read_to_end(&mut text)),
    };
    read.map_err(|error| failed(input, error))?;
    let parts = parts(&text, keeps_line_numbers).map_err(|why| format!("split-file: {}:{why}", input.display()))?;
    let folder = call.state.directory.join(folder);
    if folder.is_file() {
        std::fs::remove_file(&folder).map_err(|error| failed(&folder, error))?;
    }
    for (name, contents) in parts {
        let path = folder.join(name);
        let made = std::fs::create_dir_all(path.parent().unwrap_or(&folder));
        made.and_then(|()| std::fs::write(&path, contents)).map_err(|error| failed(&path, error))?;
    }
    Ok(0)
}

/// The parts of a file, each of which follows a line such as `//--- NAME` or `;--- NAME`.
fn parts(text: &[u8], keeps_line_numbers: bool) -> Result<BTreeMap<&Path, Vec<u8>>, String> {
    let (mut parts, mut current) = (BTreeMap::<&Path, Vec<u8>>::new(), None);
    let lines = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).split_inclusive(|&byte| byte == b'\n');
    for (number, line) in std::iter::zip(1.., lines) {
        let Some(name) = line.strip_prefix(b"//").unwrap_or(&line[1..]).strip_prefix(b"--- ") else {
            current.and_then(|name| parts.get_mut(name)).into_iter().for_each(|part| part.extend(line));
            continue;
        };
        let name = Path::new(std::ffi::OsStr::from_bytes(name.trim_ascii()));
        let stays_inside = name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if name == "" || !stays_inside {
            return Err(format!("{number}: a part needs a name that stays inside the folder"));
        }
        if parts.insert(name, vec![b'\n'; if keeps_line_numbers { number } else { 0 }]).is_some() {
            return Err(format!("{number}: there is already a part `{}`", name.display()));
        }
        current = Some(name);
    }
    if parts.is_empty() { Err(" no line starts a part, as `//--- NAME` does".into()) } else { Ok(parts) }
}
