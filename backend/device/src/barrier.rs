//! A work-group's barrier.

use wavecheck_ir::Origin;

#[derive(Default)]
pub(crate) struct Barrier {
    /// For each wave, these bits.
    waves: Vec<u8>,
    /// Where each wave that waits does so.
    places: Vec<Origin>,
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
    pub fn reset(&mut self, waves: usize) {
        self.waves.resize(waves, 0);
        self.places.resize(waves, Origin::default());
        self.waves.fill(0);
        (self.arrived, self.ended, self.strict) = (0, 0, None);
    }

    pub fn can_run(&self, wave: usize) -> bool {
        self.waves[wave] & (WAITS | ENDED) == 0
    }

    pub fn all_have_ended(&self) -> bool {
        self.ended == self.waves.len()
    }

    pub fn first_ended(&self) -> Option<usize> {
        (self.ended != 0).then(|| self.waves.iter().position(|wave| wave & ENDED != 0))?
    }

    pub fn first_waiting(&self) -> Option<(usize, Origin)> {
        self.waves.iter().position(|wave| wave & WAITS != 0).map(|wave| (wave, self.places[wave]))
    }

    pub fn arrive(&mut self, wave: usize) {
        self.arrived += usize::from(self.waves[wave] & ARRIVED == 0);
        self.waves[wave] = self.waves[wave] & !MAY_PASS | ARRIVED;
    }

    /// A group of one wave never waits.
    pub fn wait(&mut self, wave: usize, origin: Origin) {
        let waits = self.waves[wave] & MAY_PASS == 0 && self.waves.len() > 1;
        self.waves[wave] = self.waves[wave] & !MAY_PASS | if waits { WAITS } else { 0 };
        self.places[wave] = origin;
    }

    pub fn end(&mut self, wave: usize) {
        if std::mem::replace(&mut self.waves[wave], ENDED) & ARRIVED != 0 {
            self.arrived -= 1;
        }
        self.ended += 1;
    }

    /// Opens the barrier if every wave has arrived or ended.
    pub fn try_open(&mut self) -> bool {
        let opens = self.arrived != 0 && self.arrived + self.ended == self.waves.len();
        if opens {
            for wave in self.waves.iter_mut().filter(|wave| **wave & ARRIVED != 0) {
                *wave = if *wave & WAITS == 0 { MAY_PASS } else { 0 };
            }
            (self.arrived, self.strict) = (0, None);
        }
        opens
    }
}
