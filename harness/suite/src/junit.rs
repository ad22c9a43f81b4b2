//! Results as JUnit XML.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::{Record, Results, Status};

const NAME: &str = "wavecheck";

pub fn junit_xml(results: &Results) -> String {
    let mut suite = TestSuite::new(NAME);
    suite.add_test_cases(results.records.iter().map(test_case));
    suite.add_properties(results.llvm.iter().map(|llvm| ("llvm", llvm.as_str())));
    suite.set_time(results.records.iter().map(|record| record.time).sum());
    let mut report = Report::new(NAME);
    report.add_test_suite(suite);
    report.to_string().expect("writing to a string does not fail")
}

fn test_case(Record { name, status, message, notes, time }: &Record) -> TestCase {
    let mut outcome = match status {
        Status::Passed | Status::ExpectedFailure => TestCaseStatus::success(),
        Status::Ignored => TestCaseStatus::skipped(),
        Status::Broken => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    if status.is_failure() {
        outcome.set_message(status.name()).set_description(legal(message));
    } else if *status == Status::Ignored {
        outcome.set_message(legal(message));
    }
    let mut case = TestCase::new(legal(name), outcome);
    let folder = name.rsplit_once('/').map(|(folder, _)| format!(".{}", folder.replace('/', ".")));
    case.set_classname(legal(&format!("{NAME}{}", folder.unwrap_or_default()))).set_time(*time);
    if !notes.is_empty() {
        case.set_system_err(legal(notes));
    }
    case
}

/// quick-junit drops the control characters that XML forbids, but not these two.
pub fn legal(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
