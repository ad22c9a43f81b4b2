//! Turning a panic into an error.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use wavecheck_session::{Class, Error, Failure};

#[derive(Debug, thiserror::Error)]
#[error("wavecheck panicked{}: {message}", place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default())]
pub struct Panic {
    message: String,
    place: Option<String>,
}

impl Failure for Panic {
    fn class(&self) -> Class {
        Class::Internal
    }
}

/// The message and the place of the first panic. Those that follow are usually threads that found it in their way.
static FIRST: OnceLock<(String, String)> = OnceLock::new();

/// Has the place of a panic noted for [`guarded`]. It is still printed, with a backtrace if one is asked for.
pub fn note_panics() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        crate::output::exit_if_stdout_is_broken();
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        FIRST.get_or_init(|| (panic.payload_as_str().unwrap_or_default().into(), place));
        usual(panic);
    }));
}

pub fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        let (message, place) = match FIRST.get().cloned() {
            Some((message, place)) => (message, Some(place)),
            None => (text.unwrap_or_default().into(), None),
        };
        Err(Panic { message, place }.into())
    })
}

#[cfg(test)]
mod tests {
    use wavecheck_session::{Report, Verdict};

    #[test]
    fn a_panic_is_an_internal_error() {
        let error = super::guarded::<()>(|| panic!("lane {} of 32", 40)).unwrap_err();
        let text = crate::render::error(&error);
        assert!(text.starts_with("internal error: wavecheck panicked: lane 40 of 32") && text.contains("bug report"));
        let report = Report::from(error);
        assert_eq!(report.verdict(), Verdict::InternalError);
        assert!(report.to_json().contains(r#""verdict":"internal-error""#));
    }
}
