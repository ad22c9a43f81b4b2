//! A load that races does no harm if nothing uses its value. Compilers let spare lanes make such loads all the time.

use rustc_hash::FxHashMap;

use crate::job::Job;
use crate::launch::Prepared;
use crate::machine::Record;
use crate::{Device, FindingKind, Images, Options, schedule};

pub(crate) fn may_drop_races(record: &Record) -> bool {
    !record.race_loads.is_empty() && !record.racing_loads.is_partial && record.stop.is_none()
}

/// Runs the launch again, from the memory as it was before, for each instruction whose loads raced. That stops at
/// the first use of what they gave, so it takes long only where the race is harmless.
pub(crate) fn drop_harmless_races(device: &Device, prepared: Prepared, images: &Images, record: &mut Record) {
    let _span = tracing::debug_span!("follow racing loads").entered();
    let library = device.library.observed(&device.options);
    let options = Options { check_races: false, check_order: false, trace: None, ..device.options.clone() };
    let mut unused = FxHashMap::default();
    let mut is_unused = |origin| {
        *unused.entry(origin).or_insert_with(|| {
            let mut memory = device.memory.clone();
            memory.restore(&record.originals);
            let again = Job::new(&library, &options, &device.garbage, memory.view(), prepared, images);
            let ran = schedule::run(&Job { followed: Some((&record.racing_loads, origin)), ..again });
            ran.is_ok_and(|records| records.iter().all(|record| record.stop.is_none()))
        })
    };
    record.notes.retain(|note| match note.key {
        (FindingKind::DataRace, first, second) => {
            !record.race_loads[&(first, second)].iter().all(|load| load.is_some_and(&mut is_unused))
        }
        _ => true,
    });
}
