//! The ways to pass a value through memory with a release and an acquire, between waves or between work-groups.

use wavecheck_llvm_ir::Ordering::{self, AcqRel, Acquire, Release, SeqCst};
use wavecheck_llvm_ir::{Attribute, Module};

use crate::emit::{self, Dialect, Text};
use crate::generate::Dice;
use crate::tree::{GROUP_SIZE, Input, Kernel, Kind, Node, Variable};
use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Message {
    pub route: Route,
    pub send: (Step, Ordering),
    pub receive: (Step, Ordering),
    /// Whether the pointers are flat.
    pub is_flat: bool,
    /// Between waves, whether it goes from the last to the first.
    pub goes_back: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Route {
    /// Whether each work-group sends to the next. Otherwise one wave of each sends to another.
    pub is_far: bool,
    /// The system's is empty.
    pub scope: &'static str,
    /// Whether the scope is the kind that orders one address space.
    pub is_one_space: bool,
    pub data: Space,
    pub flag: Space,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global = 1,
    Shared = 3,
}

/// What has the ordering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// An atomic load or store.
    Access,
    Update,
    Exchange,
    /// A fence, beside a relaxed access.
    Fence,
}

use Step::*;

#[rustfmt::skip]
const SENDS: [(Step, Ordering); 11] = [
    (Access, Release), (Access, SeqCst), (Update, Release), (Update, AcqRel), (Update, SeqCst),
    (Fence, Release), (Fence, AcqRel), (Fence, SeqCst), (Exchange, Release), (Exchange, AcqRel), (Exchange, SeqCst),
];
#[rustfmt::skip]
const RECEIVES: [(Step, Ordering); 8] = [
    (Access, Acquire), (Access, SeqCst), (Update, Acquire), (Update, AcqRel), (Update, SeqCst),
    (Fence, Acquire), (Fence, AcqRel), (Fence, SeqCst),
];

impl Route {
    /// Every one that the memory model makes safe.
    fn all() -> Vec<Route> {
        let spaces = [Space::Global, Space::Shared];
        let mut all = Vec::new();
        for (is_far, scopes) in [(false, &["workgroup", "cluster", "agent", ""][..]), (true, &["agent", ""])] {
            for (&scope, is_one_space) in scopes.iter().flat_map(|scope| [(scope, false), (scope, true)]) {
                let pairs = spaces.into_iter().flat_map(|data| spaces.map(|flag| (data, flag)));
                let is_safe = |&(data, flag): &(Space, Space)| match is_far {
                    true => (data, flag) == (Space::Global, Space::Global),
                    false => data == flag || !is_one_space,
                };
                all.extend(pairs.filter(is_safe).map(|(data, flag)| Route { is_far, scope, is_one_space, data, flag }));
            }
        }
        all
    }

    /// As `syncscope` has it.
    pub fn scope_name(&self) -> Option<String> {
        let words = [self.scope, if self.is_one_space { "one-as" } else { "" }];
        Some(words.join("-").trim_matches('-').to_owned()).filter(|name| !name.is_empty())
    }

    pub fn parties(&self) -> &'static str {
        if self.is_far { "groups" } else { "waves" }
    }
}

impl Message {
    pub fn draw(dice: &mut Dice) -> Message {
        let is_far = dice.chance(50);
        let routes = Vec::from_iter(Route::all().into_iter().filter(|route| route.is_far == is_far));
        let (route, send, receive) = (dice.pick(&routes), dice.pick(&SENDS), dice.pick(&RECEIVES));
        Message { route, send, receive, is_flat: dice.chance(25), goes_back: dice.chance(50) }
    }

    fn name(&self) -> String {
        let Message {
            route: route @ Route { data, flag, .. },
            send: (send, released),
            receive: (receive, acquired),
            ..
        } = self;
        let scope = route.scope_name().map_or("system".into(), |name| name.replace('-', "_"));
        let steps = format!("{send:?}_{released}_then_{receive:?}_{acquired}");
        format!("{}_{scope}_{data:?}_by_{flag:?}_{steps}", route.parties()).to_lowercase()
    }
}

/// A kernel for each way to send on each route. The ways to receive take turns, so each route has them all.
pub fn every_kind() -> Module {
    let id = Node::read(Variable { id: 0, ty: Type::I32, input: Input::Id });
    let pairs = Route::all().into_iter().flat_map(|route| SENDS.map(|send| (route, send)));
    let kernel = |(nth, (route, send)): (usize, _)| {
        let receive = RECEIVES[nth % RECEIVES.len()];
        let message = Message { route, send, receive, is_flat: nth % 3 == 2, goes_back: nth / RECEIVES.len() % 2 == 1 };
        let value = Node::new(Kind::Message(message), Type::I32, [id.clone().with_constant("add", 1u32)]);
        Text::new(&Kernel::plain(Node::statement(Kind::Output, [value]), 0), message.name(), Dialect::Kernel)
    };
    let mut module = emit::module(&Vec::from_iter(pairs.enumerate().map(kernel)));
    let size = Attribute::String("amdgpu-flat-work-group-size".into(), Some(format!("{GROUP_SIZE},{GROUP_SIZE}")));
    module.functions_mut().filter(|it| it.is_defined()).for_each(|kernel| kernel.attributes.0.push(size.clone()));
    module
}
