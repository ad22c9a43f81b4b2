//! What the first release wrote still opens, and its JSON is still given.

use serde_json::Value;

use crate::desk::Desk;

fn desk() -> Desk {
    let desk = Desk::new();
    desk.copy("tests/stored", "stored");
    desk
}

/// A later release may add members and reword messages. All else must stay.
#[track_caller]
fn assert_kept(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (name, old) in old {
                let new = new.get(name).unwrap_or_else(|| panic!("{path}.{name} is gone"));
                if !matches!(&**name, "message" | "notes" | "details") {
                    assert_kept(old, new, &format!("{path}.{name}"));
                }
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            std::iter::zip(old, new).for_each(|(old, new)| assert_kept(old, new, path))
        }
        // The release counted elements that nothing wrote.
        _ if path.ends_with("values_compared") => {
            assert!(new.as_u64().is_some() && new.as_u64() <= old.as_u64(), "{path}")
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

#[test]
fn a_plan_and_the_json_keep_their_meaning() {
    let desk = desk();
    for (file, status, line) in [
        ("pass", 0, "run bin/table.gfx906.co --plan stored/apply.plan"),
        ("finding", 1, "diff bin/checksum.spv bin/checksum.gfx906.co --plan bin/checksum.hip"),
        ("bad-input", 2, "run bin/table.spv --plan stored/absent"),
        ("inspect", 0, "inspect bin/table.gfx1100.co"),
    ] {
        let old = serde_json::from_str(&desk.read(&format!("stored/{file}.json"))).unwrap();
        assert_kept(&old, &desk.run(&format!("{line} --json")).exits(status).json(), file);
    }
}

#[test]
fn a_test_still_passes_against_its_saved_result() {
    let ran = desk().run("test stored/table.test --baseline stored/saved.json").exits(0);
    ran.says("1 passed").says("newly fails: 0\nnewly passes: 0\nran on one side only: 0\n");
}

#[test]
fn a_campaign_opens_whole() {
    let desk = desk();
    desk.run("fuzz --merge stored/campaign --out merged").exits(1).says("3 verdicts passed, 1 failed in 1 group");
    for file in ["campaign.json", "amdgpu-mismatch-ctlz/kernel.ll"] {
        assert_eq!(desk.read(&format!("merged/{file}")), desk.read(&format!("stored/campaign/{file}")));
    }
}

#[test]
fn a_seed_gives_the_same_kernel() {
    let desk = desk();
    let meaning = |text: String| {
        let plan = Vec::from_iter(text.lines().filter(|line| line.starts_with(';'))).join("\n");
        (plan, wavecheck_llvm_ir::Module::read(&text).unwrap().to_string())
    };
    assert_eq!(
        meaning(desk.run("fuzz --generator 1 --print 10").exits(0).stdout),
        meaning(desk.read("stored/seed-10.ll"))
    );
}
