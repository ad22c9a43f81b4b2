//! A work-group's barrier.

use wavecheck_ir::Origin;

#[derive(Default)]
pub(crate) struct Barrier {
    waves: Vec<Standing>,
    pub arrived: usize,
    ended: usize,
    /// The first arrival, with its wave, if it was at a barrier that every work-item must reach.
    pub strict: Option<(u32, Origin)>,
}

#[derive(Clone, Copy, Default)]
struct Standing {
    has_arrived: bool,
    /// The barrier has opened since it arrived, and it has not yet waited for that.
    may_pass: bool,
    waits_at: Option<Origin>,
    has_ended: bool,
}

impl Barrier {
    pub fn reset(&mut self, waves: usize) {
        self.waves.clear();
        self.waves.resize(waves, Standing::default());
        (self.arrived, self.ended, self.strict) = (0, 0, None);
    }

    pub fn can_run(&self, wave: usize) -> bool {
        !self.waves[wave].has_ended && self.waves[wave].waits_at.is_none()
    }

    pub fn all_have_ended(&self) -> bool {
        self.ended == self.waves.len()
    }

    pub fn first_ended(&self) -> Option<usize> {
        (self.ended != 0).then(|| self.waves.iter().position(|wave| wave.has_ended))?
    }

    pub fn first_waiting(&self) -> Option<(usize, Origin)> {
        self.waves.iter().enumerate().find_map(|(index, wave)| Some((index, wave.waits_at?)))
    }

    pub fn arrive(&mut self, wave: usize) {
        let standing = &mut self.waves[wave];
        self.arrived += usize::from(!standing.has_arrived);
        (standing.has_arrived, standing.may_pass) = (true, false);
    }

    /// A group of one wave never waits.
    pub fn wait(&mut self, wave: usize, origin: Origin) {
        if !std::mem::take(&mut self.waves[wave].may_pass) && self.waves.len() > 1 {
            self.waves[wave].waits_at = Some(origin);
        }
    }

    pub fn end(&mut self, wave: usize) {
        self.arrived -= usize::from(self.waves[wave].has_arrived);
        self.waves[wave] = Standing { has_ended: true, ..Standing::default() };
        self.ended += 1;
    }

    /// Opens the barrier if every wave has arrived or ended.
    pub fn try_open(&mut self) -> bool {
        let opens = self.arrived != 0 && self.arrived + self.ended == self.waves.len();
        if opens {
            for wave in self.waves.iter_mut().filter(|wave| wave.has_arrived) {
                *wave = Standing { may_pass: wave.waits_at.is_none(), ..Standing::default() };
            }
            (self.arrived, self.strict) = (0, None);
        }
        opens
    }
}
