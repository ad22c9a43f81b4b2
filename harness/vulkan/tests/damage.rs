//! Damaged scripts and pipelines are refused or read, and never cause a panic.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wavecheck_vulkan::amber::Script;
use wavecheck_vulkan::offload::Description;

const SCRIPTS: [&str; 2] =
    [include_str!("../../../corpus/vulkan/amberscript.amber"), include_str!("../../../corpus/vulkan/vkscript.amber")];
const PIPELINE: &str = include_str!("../../../corpus/vulkan/Inputs/pipeline.yaml");

/// Replaces words by others of the same text, or by numbers at the edges.
fn damaged(text: &str, edits: &[(Index, Index, u8)]) -> String {
    let mut words: Vec<&str> = text.split_inclusive([' ', '\n']).collect();
    for (to, from, how) in edits {
        let new = ["", "0 ", "-1 ", "4294967295 ", "65 ", "\n"].get(usize::from(how % 12)).copied();
        let (to, new) = (to.index(words.len()), new.unwrap_or(*from.get(&words)));
        words[to] = new;
    }
    words.concat()
}

#[test]
fn an_error_names_its_line_with_either_line_ending() {
    for ending in ["\n", "\r\n"] {
        let error = |lines: &[&str]| Script::parse(&lines.join(ending), Path::new("a.amber")).unwrap_err().to_string();
        let buffer = "BUFFER b DATA_TYPE vec3<float> SIZE 2 FILL 0";
        assert_eq!(error(&["#!amber", buffer, "", "EXPECT c IDX 0 EQ 1"]), "a.amber:4: there is no buffer called `c`");
        assert_eq!(error(&[buffer, "EXPECT b IDX 8 EQ 1 2 3 4 5 6"]), "a.amber:2: `b` has 32 bytes, and this needs 36");
        assert_eq!(error(&[buffer, "EXPECT b IDX 0 EQ one"]), "a.amber:2: expected a number, and found `one`");
        assert_eq!(error(&["BUFFER b DATA_TYPE int8 DATA 1", "2"]), "a.amber:2: expected END, and found the end");
        assert_eq!(error(&[buffer]), "a.amber: `RUN` is missing");
    }
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damage_is_refused_with_the_file_s_name(script: Index, edits in prop::collection::vec(any::<(Index, Index, u8)>(), 1..4)) {
        let errors = [
            Script::parse(&damaged(SCRIPTS[script.index(2)], &edits), Path::new("input")).err(),
            Description::parse(&damaged(PIPELINE, &edits), "input").map(|it| it.to_string()).err(),
        ];
        prop_assert!(errors.iter().flatten().all(|error| error.to_string().starts_with("input")), "{errors:?}");
    }
}
