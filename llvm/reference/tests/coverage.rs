//! `docs/reference-coverage.md` is written from the tables of built-ins.

use std::path::Path;

const WIDTH: usize = 120;

fn page() -> String {
    let mut page = "# The reference's coverage\n\n\
        [The reference](reference.md) gives these functions a meaning, at each type that they take. A call of any other is\n\
        `unsupported` once a launch reaches it. `WAVECHECK_BLESS=1 cargo test --test coverage` writes this page.\n"
        .to_owned();
    for (title, prefix, names) in wavecheck_reference::coverage() {
        let start = if prefix.is_empty() { String::new() } else { format!(", each after `{prefix}`") };
        page += &format!("\n## {title}\n\n{} names{start}:\n", names.len());
        let mut column = WIDTH;
        for name in names {
            let width = name.len() + "`` ".len();
            column = if column + width > WIDTH { width } else { column + width };
            page += &format!("{}`{name}`", if column == width { '\n' } else { ' ' });
        }
        page.push('\n');
    }
    page
}

#[test]
fn the_page_of_built_ins_is_fresh() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/reference-coverage.md");
    if std::env::var_os("WAVECHECK_BLESS").is_some() {
        std::fs::write(&path, page()).unwrap();
    }
    let written = std::fs::read_to_string(path).unwrap();
    assert!(
        written.lines().eq(page().lines()),
        "the page is stale: run `WAVECHECK_BLESS=1 cargo test --test coverage`"
    );
}
