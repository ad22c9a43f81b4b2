//! `WAVECHECK_LOG`: where the time goes.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::output::to_stderr;

/// Prints each span as it ends, with its time, if the variable asks for that.
pub fn start() {
    let Some(wanted) = std::env::var("WAVECHECK_LOG").ok().filter(|wanted| !wanted.is_empty()) else { return };
    let Ok(filter) = wanted.parse::<Targets>() else {
        return to_stderr("warning: WAVECHECK_LOG takes a level such as `info`, or a list of CRATE=LEVEL");
    };
    let printer = tracing_subscriber::fmt().with_max_level(LevelFilter::TRACE).with_span_events(FmtSpan::CLOSE);
    let printer = printer.with_timer(tracing_subscriber::fmt::time::uptime()).with_target(false);
    let _ = printer.with_writer(std::io::stderr).finish().with(filter).try_init();
}
