use wavecheck::{Buffer, Build, Error, FindingKind, Launch, Options, Program};

/// Your compiler goes here.
fn compiled() -> Result<Program, Error> {
    Program::load("square", Build::new("gfx1100").compile("tests/corpus/square.hip")?, &Options::new())
}

#[test]
fn squares() -> Result<(), Error> {
    let mut numbers = [5u32, 6];
    compiled()?.launch(Launch::new("square", 1, 2).arg(Buffer::new("numbers", &mut numbers)))?.assert_passed();
    assert_eq!(numbers, [25, 36]);
    Ok(())
}

#[test]
fn one_item_too_many_is_a_finding() -> Result<(), Error> {
    let report = compiled()?.launch(Launch::new("square", 1, 3).arg(Buffer::new("numbers", &mut [5u32, 6])))?;
    let finding = &report.findings()[0];
    assert_eq!((finding.kind, finding.index), (FindingKind::OutOfBounds, Some(2)));
    Ok(())
}
