//! One launch, as all of its threads see it.

use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Instant;

use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::{Entry, Geometry, Kernel, MemoryModel, Origin};
use wavecheck_jit::Plane;

use crate::event::Who;
use crate::garbage::Pools;
use crate::launch::Prepared;
use crate::library::Library;
use crate::memory::View;
use crate::watch::races::RacingLoads;
use crate::{Actor, Images, Options};

pub(crate) struct Job<'a> {
    pub library: &'a Library,
    pub options: &'a Options,
    pub garbage: &'a Pools,
    pub memory: View<'a>,
    pub map: AddressMap,
    pub kernel: &'a Kernel,
    pub entry: Entry,
    pub geometry: Geometry,
    pub stack_end: u32,
    pub memory_model: MemoryModel,
    pub is_robust: bool,
    pub zeroed_shared: &'a [std::ops::Range<u32>],
    pub images: &'a Images,
    /// Set if the launch is run again, to see whether it uses what one instruction loaded in a race.
    pub followed: Option<(&'a RacingLoads, Origin)>,
    /// Whether the checks may be spared the loads from its [inputs](crate::machine::inputs).
    pub trusts_inputs: bool,
    /// For each wave of a group, its live lanes and their local ids.
    pub waves: Vec<(u64, [Plane; 3])>,
    pub started: Instant,
    pub steps: AtomicU64,
    pub printed: AtomicUsize,
    /// Groups from this one on need not go on, because an earlier one has ended the launch or met a conflict.
    pub abandoned_from: AtomicU64,
}

impl<'a> Job<'a> {
    pub fn new(
        library: &'a Library,
        options: &'a Options,
        garbage: &'a Pools,
        memory: View<'a>,
        Prepared { kernel: index, geometry, stack_end, cluster }: Prepared,
        images: &'a Images,
    ) -> Job<'a> {
        let info = library.program().info();
        let kernel = &info.kernels[index];
        let size: u32 = geometry.group.iter().product();
        let mut waves = vec![(0, [Plane::ZERO; 3]); size.div_ceil(kernel.wave_size) as usize];
        for item in 0..size {
            let ((live, ids), lane) = (&mut waves[(item / kernel.wave_size) as usize], item % kernel.wave_size);
            *live |= 1 << lane;
            for (plane, id) in ids.iter_mut().zip(unflatten(item.into(), geometry.group)) {
                plane.0[lane as usize] = id;
            }
        }
        Job {
            library,
            options,
            garbage,
            memory,
            map: info.map.clone(),
            kernel,
            entry: Entry::kernel(index, kernel).in_clusters(cluster),
            geometry,
            stack_end,
            images,
            waves,
            memory_model: library.program().memory_model(index),
            is_robust: library.program().is_robust(),
            zeroed_shared: library.program().zeroed_shared(index),
            followed: None,
            trusts_inputs: false,
            started: Instant::now(),
            steps: AtomicU64::new(0),
            printed: AtomicUsize::new(0),
            abandoned_from: AtomicU64::new(u64::MAX),
        }
    }

    pub fn actor(&self, who: Who, origin: Origin) -> Actor {
        let item = who.wave * self.kernel.wave_size + who.lane;
        Actor {
            group: unflatten(who.group, self.geometry.grid),
            wave: who.wave,
            lane: who.lane,
            work_item: unflatten(item.into(), self.geometry.group),
            location: self.library.program().describe(origin),
        }
    }

    /// Whether something must see every memory access, in one order.
    pub fn watches_memory(&self) -> bool {
        self.options.check_races || self.checks_order() || self.follows_lanes()
    }

    /// Whether a check would gain from [`Job::trusts_inputs`], and nothing but memory would have to be undone.
    pub fn may_trust_inputs(&self) -> bool {
        let can_be_undone = !self.options.counts_blocks && self.library.program().host().is_none();
        self.watches_memory() && !self.follows_lanes() && self.groups() > 1 && can_be_undone
    }

    /// Whether it must also see them one by one.
    pub fn follows_lanes(&self) -> bool {
        self.options.trace.is_some() || self.options.watched_address.is_some() || self.followed.is_some()
    }

    /// Whether the groups of each cluster take turns. The watchers and the host know only of one group at a time.
    pub fn runs_clusters(&self) -> bool {
        self.entry.cluster_size() != [1; 3] && !self.watches_memory() && self.library.program().host().is_none()
    }

    pub fn checks_order(&self) -> bool {
        self.options.check_order && matches!(self.memory_model, MemoryModel::Caches(_))
    }

    pub fn groups(&self) -> u64 {
        self.geometry.grid.iter().map(|&count| u64::from(count)).product()
    }
}

/// Coordinates from an index in which axis 0 is the fastest.
pub(crate) fn unflatten(index: u64, sizes: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = sizes.map(u64::from);
    if index < x { [index as u32, 0, 0] } else { [(index % x) as u32, (index / x % y) as u32, (index / x / y) as u32] }
}
