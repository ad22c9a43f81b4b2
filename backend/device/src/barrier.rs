//! A work-group's barrier.

use wavecheck_ir::Origin;

use crate::limits;

const MOST_WAVES: usize = limits::GROUP_SIZE as usize;

pub(crate) struct Barrier {
    /// For each wave, these bits.
    waves: [u8; MOST_WAVES],
    /// Where each wave that waits does so.
    places: [Origin; MOST_WAVES],
    count: usize,
    pub arrived: usize,
    ended: usize,
    /// The first arrival, with its wave, if it was at a barrier that every work-item must reach.
    pub strict: Option<(u32, Origin)>,
}

const ARRIVED: u8 = 1;
/// The barrier has opened since it arrived, and it has not yet waited for that.
const MAY_PASS: u8 = 2;
const WAITS: u8 = 4;
const ENDED: u8 = 8;

impl Barrier {
    pub fn new(count: usize) -> Barrier {
        Barrier { waves: [0; _], places: [Origin::default(); _], count, arrived: 0, ended: 0, strict: None }
    }

    pub fn reset(&mut self) {
        self.waves[..self.count].fill(0);
        (self.arrived, self.ended, self.strict) = (0, 0, None);
    }

    pub fn can_run(&self, wave: usize) -> bool {
        self.waves[wave % MOST_WAVES] & (WAITS | ENDED) == 0
    }

    pub fn all_have_ended(&self) -> bool {
        self.ended == self.count
    }

    pub fn first_ended(&self) -> Option<usize> {
        (self.ended != 0).then(|| self.waves.iter().position(|wave| wave & ENDED != 0))?
    }

    pub fn first_waiting(&self) -> Option<(usize, Origin)> {
        self.waves.iter().position(|wave| wave & WAITS != 0).map(|wave| (wave, self.places[wave]))
    }

    pub fn arrive(&mut self, wave: usize) {
        let bits = &mut self.waves[wave % MOST_WAVES];
        self.arrived += usize::from(*bits & ARRIVED == 0);
        *bits = *bits & !MAY_PASS | ARRIVED;
    }

    /// A group of one wave never waits.
    pub fn wait(&mut self, wave: usize, origin: Origin) {
        let bits = &mut self.waves[wave % MOST_WAVES];
        *bits = *bits & !MAY_PASS | if *bits & MAY_PASS == 0 && self.count > 1 { WAITS } else { 0 };
        self.places[wave % MOST_WAVES] = origin;
    }

    pub fn end(&mut self, wave: usize) {
        if std::mem::replace(&mut self.waves[wave % MOST_WAVES], ENDED) & ARRIVED != 0 {
            self.arrived -= 1;
        }
        self.ended += 1;
    }

    /// Ends the first waves, before any has arrived.
    pub fn end_first(&mut self, count: usize) {
        self.waves[..count].fill(ENDED);
        self.ended = count;
    }

    /// Opens the barrier if every wave has arrived or ended.
    #[inline(always)]
    pub fn try_open(&mut self) -> bool {
        let opens = self.arrived != 0 && self.arrived + self.ended == self.count;
        if opens {
            for waves in &mut self.waves.as_chunks_mut::<16>().0[..self.count.div_ceil(16)] {
                let opened = |wave: u8| if wave & WAITS == 0 { MAY_PASS } else { 0 };
                *waves = waves.map(|wave| if wave & ARRIVED == 0 { wave } else { opened(wave) });
            }
            (self.arrived, self.strict) = (0, None);
        }
        opens
    }
}
