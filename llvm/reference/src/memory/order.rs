//! Which accesses happen before which: by the order of a program, by barriers, and by releases that were acquired.
//!
//! One counter stamps all accesses, and moves on at each barrier and each release. What a work-item knows of is all
//! that some work-items, waves and groups did before some times. To know too little is safe: it makes a race, and so
//! an unknown value.

use std::collections::BTreeMap;
use std::rc::Rc;

use smallvec::SmallVec;

use super::strength::{Spread, Strength};
use crate::Region;

/// The most parties that one work-item remembers, which keeps a long chain of messages from taking quadratic time.
const MOST_HEARD: usize = 1024;

#[derive(Clone, Copy, Debug, Default)]
pub struct Actor {
    pub group: u32,
    pub wave: u8,
    /// One that the group does not have stands for a copy that work-item 0 has begun.
    pub item: u16,
}

/// The accesses to a byte that may still race: the last, and how far apart those who made them are.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Trace {
    pub group: u32,
    pub time: u32,
    item: u16,
    pub wave: u8,
    pub spread: Spread,
}

impl Trace {
    /// How far `actor` is from those who made the accesses, whatever has ordered them.
    pub fn reach(&self, actor: &Actor) -> Spread {
        self.spread.max(match self.spread {
            Spread::Nobody => Spread::Nobody,
            _ if self.group != actor.group => Spread::Launch,
            _ if self.wave != actor.wave => Spread::Group,
            _ if self.item != actor.item => Spread::Wave,
            _ => Spread::Item,
        })
    }
}

/// A work-item, a wave or a whole work-group: the group, which of these it is, and its number there.
type Party = (u32, Spread, u16);

/// For some parties, the time before which all that they did is known.
#[derive(Clone, Default)]
struct Heard(Option<Rc<BTreeMap<Party, u32>>>);

impl Heard {
    fn covers(&self, trace: &Trace) -> bool {
        let Some(times) = &self.0 else { return false };
        [(Spread::Item, trace.item), (Spread::Wave, trace.wave.into()), (Spread::Group, 0)].into_iter().any(
            |(size, number)| {
                trace.spread <= size && times.get(&(trace.group, size, number)).is_some_and(|&time| trace.time < time)
            },
        )
    }

    fn add(&mut self, party: Party, time: u32) {
        if self.0.as_ref().and_then(|times| times.get(&party)).is_none_or(|&known| known < time) {
            let times = Rc::make_mut(self.0.get_or_insert_default());
            times.insert(party, time);
            if times.len() > MOST_HEARD {
                times.pop_first();
            }
        }
    }

    fn join(&mut self, other: &Heard) {
        match (&self.0, &other.0) {
            (None, _) => self.clone_from(other),
            (Some(own), Some(times)) if !Rc::ptr_eq(own, times) => {
                times.iter().for_each(|(&party, &time)| self.add(party, time));
            }
            _ => {}
        }
    }
}

/// A way for the accesses to one memory to be passed on.
#[derive(Clone, Copy, PartialEq)]
struct Route {
    data: Region,
    flag: Region,
    reach: Spread,
}

/// A barrier passes things on as a flag in global memory does, so the first two are its own.
const ROUTES: [Route; 5] = [
    Route { data: Region::Global, flag: Region::Global, reach: Spread::Group },
    Route { data: Region::Shared, flag: Region::Global, reach: Spread::Group },
    Route { data: Region::Global, flag: Region::Shared, reach: Spread::Group },
    Route { data: Region::Shared, flag: Region::Shared, reach: Spread::Group },
    Route { data: Region::Global, flag: Region::Global, reach: Spread::Launch },
];

impl Route {
    fn is_open(&self, strength: &Strength) -> bool {
        strength.scope >= self.reach && strength.orders(self.data) && (self.data == self.flag || !strength.is_one_space)
    }
}

/// The place of a memory among those of a barrier.
fn side(region: Region) -> usize {
    usize::from(region == Region::Shared)
}

/// All that came before a release, in one memory.
#[derive(Clone)]
struct Past {
    route: Route,
    own: [(Party, u32); 3],
    heard: Heard,
}

/// What an atomic store passes on to those who acquire it.
#[derive(Default)]
pub struct Message(Vec<Past>);

/// What a work-item, or a barrier, knows of one memory.
#[derive(Clone, Default)]
struct View {
    /// All that its group did before this time.
    met: u32,
    heard: Heard,
}

#[derive(Clone, Default)]
struct Clock {
    views: [View; 2],
    /// Whether it has made an access that no fence has released to its group.
    is_unreleased: [bool; 2],
    /// By route, what its latest fence released.
    fenced: [Option<Past>; ROUTES.len()],
    /// What it has read without acquiring, and a fence may still acquire.
    seen: SmallVec<[Past; 1]>,
}

#[derive(Default)]
pub struct Order {
    now: u32,
    /// For the running group: each work-item, the last barrier of each wave, and what its own barriers have released.
    clocks: Vec<Clock>,
    waves: Vec<u32>,
    released: [View; 2],
    /// Since the last barrier, which waves have waited for which.
    waits: Vec<(u8, u8)>,
}

impl Order {
    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }

    fn index(&self, actor: &Actor) -> usize {
        Some(usize::from(actor.item)).filter(|&item| item < self.clocks.len()).unwrap_or(0)
    }

    pub fn start_group(&mut self, items: usize) {
        let start = View { met: self.tick(), heard: Heard::default() };
        self.released = [start.clone(), start];
        self.clocks = vec![Clock { views: self.released.clone(), ..Clock::default() }; items.max(1)];
        self.waves = vec![self.now; 1 << u8::BITS];
        self.waits.clear();
    }

    /// The time of the last barrier that released this memory.
    pub fn phase(&self, region: Region) -> u32 {
        self.released[side(region)].met
    }

    /// Whether `actor` has acquired that barrier.
    pub fn is_in_phase(&self, actor: &Actor, region: Region) -> bool {
        self.clocks[self.index(actor)].views[side(region)].met == self.phase(region)
    }

    /// How far `actor` is from the accesses that do not happen before its next one.
    pub fn distance(&self, trace: &Trace, actor: &Actor, region: Region) -> Spread {
        let view = &self.clocks[self.index(actor)].views[side(region)];
        match trace.reach(actor) {
            Spread::Nobody => Spread::Nobody,
            Spread::Item | Spread::Wave | Spread::Group if trace.time < view.met => Spread::Nobody,
            // Other waves must still see that this one has been here.
            Spread::Wave if trace.time < self.waves[usize::from(actor.wave)] => Spread::Item,
            Spread::Wave | Spread::Group | Spread::Launch if view.heard.covers(trace) => Spread::Nobody,
            reach => reach,
        }
    }

    /// Adds an access to a trace.
    pub fn note(&mut self, trace: &mut Trace, actor: &Actor, region: Region) {
        let (spread, index) = (self.distance(trace, actor, region).max(Spread::Item), self.index(actor));
        *trace = Trace { group: actor.group, time: self.now, item: actor.item, wave: actor.wave, spread };
        self.clocks[index].is_unreleased[side(region)] = true;
    }

    pub fn meet_lanes(&mut self, wave: u8) {
        self.waves[usize::from(wave)] = self.tick();
    }

    /// A barrier orders a memory only if all who wait at it have released that, and only for those who then acquire it.
    pub fn meet_group(&mut self, waiting: &[(Actor, Strength)]) {
        waiting.iter().for_each(|(actor, fence)| self.fence(actor, &Strength { acquires: false, ..*fence }));
        let now = self.tick();
        for (side, released) in self.released.iter_mut().enumerate() {
            let clocks = waiting.iter().map(|(actor, _)| &self.clocks[usize::from(actor.item)]);
            if !clocks.clone().any(|clock| clock.is_unreleased[side]) {
                released.met = now;
            }
            clocks.filter_map(|clock| clock.fenced[side].as_ref()).for_each(|past| released.heard.join(&past.heard));
        }
        self.waves.fill(now);
        self.waits.clear();
        waiting.iter().for_each(|(actor, fence)| self.fence(actor, &Strength { releases: false, ..*fence }));
    }

    pub fn fence(&mut self, actor: &Actor, strength: &Strength) {
        let index = self.index(actor);
        if strength.acquires {
            let clock = &mut self.clocks[index];
            for past in std::mem::take(&mut clock.seen) {
                clock.receive(past, strength);
            }
            for ((view, released), route) in clock.views.iter_mut().zip(&self.released).zip(ROUTES) {
                if route.is_open(strength) && view.met != released.met {
                    view.met = released.met;
                    view.heard.join(&released.heard);
                }
            }
        }
        if strength.releases {
            self.tick();
            for (nth, route) in ROUTES.into_iter().enumerate().filter(|(_, route)| route.is_open(strength)) {
                self.clocks[index].fenced[nth] = Some(self.past(actor, route));
                self.clocks[index].is_unreleased.get_mut(nth).into_iter().for_each(|it| *it = false);
            }
        }
    }

    fn past(&self, actor: &Actor, route: Route) -> Past {
        let view = &self.clocks[self.index(actor)].views[side(route.data)];
        let own = [
            ((actor.group, Spread::Item, actor.item), self.now),
            ((actor.group, Spread::Wave, actor.wave.into()), self.waves[usize::from(actor.wave)]),
            ((actor.group, Spread::Group, 0), view.met),
        ];
        Past { route, own, heard: view.heard.clone() }
    }

    /// What an atomic store that has just been noted passes on, by its own order or by a fence before it.
    pub fn send(&mut self, actor: &Actor, flag: Region, strength: &Strength) -> Message {
        self.tick();
        let routes = std::iter::zip(ROUTES, &self.clocks[self.index(actor)].fenced);
        let past = |(route, fenced): (Route, &Option<Past>)| match strength.releases && route.is_open(strength) {
            true => Some(self.past(actor, route)),
            false => fenced.clone(),
        };
        Message(routes.filter(|(route, _)| route.flag == flag).filter_map(past).collect())
    }

    /// Lets `actor` read the store of `sender`, unless hardware could make it wait for ever. The lanes of a wave take
    /// turns, so it might if its own wave must get further first, even through others.
    pub fn receive(&mut self, actor: &Actor, sender: &Trace, message: &Message, strength: &Strength) -> bool {
        let reach = sender.reach(actor);
        if reach != Spread::Launch && !self.waits.contains(&(actor.wave, sender.wave)) {
            let (mut awaited, mut done) = (vec![sender.wave], 0);
            while let Some(&wave) = awaited.get(done) {
                let next = self.waits.iter().filter(|wait| wait.0 == wave && !awaited.contains(&wait.1));
                awaited.extend(next.map(|wait| wait.1).collect::<Vec<_>>());
                done += 1;
            }
            if awaited.contains(&actor.wave) {
                return false;
            }
            self.waits.push((actor.wave, sender.wave));
        }
        let index = self.index(actor);
        for past in message.0.iter().filter(|past| past.route.reach == reach) {
            self.clocks[index].receive(past.clone(), strength);
        }
        true
    }
}

impl Clock {
    fn receive(&mut self, past: Past, strength: &Strength) {
        if strength.acquires && past.route.is_open(strength) {
            let heard = &mut self.views[side(past.route.data)].heard;
            heard.join(&past.heard);
            past.own.into_iter().for_each(|(party, time)| heard.add(party, time));
        } else if self.seen.len() < MOST_HEARD {
            self.seen.push(past);
        }
    }
}
