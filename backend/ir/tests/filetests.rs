//! Each file of `filetests/` is a function in the text form. Its name starts with the pass that it goes through, and the
//! result is its snapshot. `INSTA_UPDATE=always cargo test -p wavecheck-ir` writes those anew.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wavecheck_ir::{Function, Pass, ReadError, Registers, Routine};

fn files() -> Vec<(String, String)> {
    let paths = std::fs::read_dir("tests/filetests").unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "wir"));
    let mut files: Vec<_> = paths
        .map(|path| (path.file_stem().unwrap().to_str().unwrap().into(), std::fs::read_to_string(path).unwrap()))
        .collect();
    files.sort();
    files
}

fn read(text: &str) -> Result<(Function, Registers), ReadError> {
    wavecheck_ir::read(text, &|name, result| (name == "first").then(|| Routine::new("first", result, |[a, ..]| a)))
}

fn print((function, registers): &(Function, Registers)) -> String {
    function.text(registers, &|_| String::new())
}

#[test]
fn each_pass_gives_its_snapshot() {
    for pass in Pass::ALL {
        let files: Vec<_> = files().into_iter().filter(|(name, _)| name.starts_with(pass.name)).collect();
        assert!(!files.is_empty(), "{} has no test", pass.name);
        for (name, text) in files {
            let mut unit = read(&text).unwrap();
            pass.run(&mut unit.0, &unit.1).unwrap();
            insta::with_settings!({snapshot_path => "filetests", prepend_module_to_snapshot => false, omit_expression => true}, {
                insta::assert_snapshot!(name, print(&unit));
            });
        }
    }
}

#[test]
fn every_kind_of_instruction_comes_back_as_it_was_written() {
    let text = include_str!("filetests/everything.wir");
    assert_eq!(print(&read(text).unwrap()), text);
    assert_eq!(print(&read(&text.replace('\n', " \r\n\n")).unwrap()), text);
}

#[test]
fn an_error_names_its_line() {
    let error = |body: &str| read(&format!("function \"f\" 4\nblock0\n{body}\nReturn")).unwrap_err().to_string();
    assert_eq!(error("%0:i32 = Plus 0x1:i32"), "line 3: expected an instruction, and found `Plus`");
    assert_eq!(
        error("%0:i8 = Not 0x100:i8"),
        "line 3: expected a uniform constant that fits its type, and found `0x100:i8`"
    );
    assert_eq!(error("%0:i8 = Not 0x1:i16"), "f, block0: wrong operands in `%0:i8 = Not 0x1:i16`");
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_text_is_refused_or_read(file: Index, edits in prop::collection::vec(any::<(Index, Index, u8)>(), 1..4)) {
        let mut text: Vec<char> = file.get(&files()).1.chars().collect();
        for (to, from, length) in edits {
            let (to, piece) = (to.index(text.len()), text[from.index(text.len())..].to_vec());
            text.splice(to..=to, piece.into_iter().take(usize::from(length % 4)));
        }
        if let Ok(mut unit) = read(&String::from_iter(text)) {
            prop_assert_eq!(print(&read(&print(&unit)).unwrap()), print(&unit));
            Pass::ALL.into_iter().try_for_each(|pass| pass.run(&mut unit.0, &unit.1)).unwrap();
        }
    }
}
