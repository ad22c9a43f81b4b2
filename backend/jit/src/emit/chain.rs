//! A chain of per-lane ops as one loop over the wave, in which values stay in the host's registers.
//!
//! Each round loads what it needs of some lanes, computes, and only then stores. So a register may be written while
//! its old value is still wanted. A round that meets a NaN is done again by slower code, which gets its bits right.

use std::ops::Range;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I32X4, I64};
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use wavecheck_ir::{Inst, Kind, Op, Shape, Ty, Value};

use super::Emitter;
use super::planes::Place;
use super::vector::{Quad, Vectors, WIDTH, may_give_nan, takes_any_nan};
use crate::analysis::{Demand, Half};
use crate::state::plane_count;

/// How many of the host's vector registers a round's values may fill.
const VECTOR_REGISTERS: usize = 12;
/// A shorter chain runs on every lane, since a branch that is hard to foresee would cost more.
const LEAST_TO_SKIP: usize = 5;

struct Chain<'a> {
    ops: Vec<(Op, &'a Inst)>,
    own: FxHashSet<Value>,
    stores: Vec<Store>,
    /// The masks that it computes, and that are needed later.
    flags: Vec<Value>,
    /// Where its other values are: in planes, spread over a vector, or as the bits of a mask.
    planes: FxHashMap<Half, Place>,
    splats: FxHashMap<Half, clif::Value>,
    masks: FxHashMap<Value, clif::Value>,
    /// The lanes that anything is wanted of, unless that is all.
    wanted: Option<clif::Value>,
    /// How many vectors a round takes.
    breadth: u32,
}

struct Store {
    place: Place,
    half: Half,
    mask: Option<Value>,
}

/// The values of one round, each for the nth of its vectors.
#[derive(Default)]
struct Round {
    quads: FxHashMap<(Value, u32), Quad>,
    words: FxHashMap<(Half, u32), clif::Value>,
    /// By the bits of a mask: those from the round's first lane on in every word, and then the mask as a vector.
    spread: FxHashMap<clif::Value, clif::Value>,
    lanes: FxHashMap<(clif::Value, u32), clif::Value>,
    bases: FxHashMap<Place, clif::Value>,
}

impl<'a> Emitter<'a> {
    pub(super) fn chain(&mut self, insts: &'a [Inst], range: Range<usize>) {
        self.index = range.end - 1;
        let live = range.filter(|&index| self.analysis.live[index]).map(|index| &insts[index]);
        let links: Vec<&Inst> = live.filter(|inst| !self.analysis.renames(inst)).collect();
        let chain = self.prepare(&links);
        let step = i64::from(chain.breadth * WIDTH);
        let [head, latch, end] = [(); 3].map(|()| self.cursor.func.dfg.make_block());
        let mut params =
            |block, count| Vec::from_iter((0..count).map(|_| self.cursor.func.dfg.append_block_param(block, I64)));
        let (state, flags) = (params(head, 1 + chain.flags.len()), params(latch, chain.flags.len()));
        let arguments = |values: &[clif::Value]| Vec::from_iter(values.iter().map(|&value| BlockArg::from(value)));

        // The loop counts lanes, or else holds the wanted ones that are left.
        let skipping = chain.wanted.filter(|_| links.len() >= LEAST_TO_SKIP);
        let mut first = vec![self.number(0); state.len()];
        first[0] = skipping.unwrap_or(first[0]);
        self.cursor.ins().jump(head, &arguments(&first));
        self.append(head);
        let mut lane = state[0];
        if skipping.is_some() {
            // With no lane wanted, this gives the first round, which does no harm.
            let lowest = self.cursor.ins().ctz(lane);
            lane = self.cursor.ins().band_imm_u(lowest, 64 - step);
        }
        let mut exact = None;
        for is_exact in [false, true] {
            let mut round = Round::default();
            chain.ops.iter().for_each(|&(op, inst)| self.link(&chain, &mut round, lane, op, inst, is_exact));
            if !is_exact && let Some(nans) = self.nans(&chain, &round) {
                let (slow, fast) = (*exact.insert(self.cold_block()), self.cursor.func.dfg.make_block());
                let any = self.cursor.ins().vhigh_bits(I32, nans);
                self.cursor.ins().brif(any, slow, &[], fast, &[]);
                self.append(fast);
            }
            let flags = self.end_round(&chain, &mut round, lane, &state[1..]);
            self.cursor.ins().jump(latch, &arguments(&flags));
            let Some(slow) = exact.take() else { break };
            self.append(slow);
        }

        self.append(latch);
        let (next, goes_on) = if skipping.is_some() {
            let beyond = self.number(u64::MAX << step);
            let beyond = self.cursor.ins().ishl(beyond, lane);
            let left = self.cursor.ins().band(state[0], beyond);
            (left, left)
        } else {
            let next = self.cursor.ins().iadd_imm_u(lane, step);
            (next, self.cursor.ins().icmp_imm_u(IntCC::UnsignedLessThan, next, i64::from(self.function.wave_size)))
        };
        self.cursor.ins().brif(goes_on, head, &arguments(&[&[next], &flags[..]].concat()), end, &[]);
        self.append(end);
        chain.flags.iter().zip(flags).for_each(|(&value, bits)| self.define_from_bits(value, bits));
        self.release_planes();
    }

    /// Finds the chain's operands and the places for its results, and emits all that goes before its loop.
    fn prepare(&mut self, links: &[&'a Inst]) -> Chain<'a> {
        let ops = Vec::from_iter(
            links.iter().filter_map(|&it| if let Kind::Op(op) = it.kind { Some((op, it)) } else { None }),
        );
        let own = ops.iter().map(|(_, inst)| inst.results[0]).collect();
        let (stores, flags, planes, splats, masks) = Default::default();
        let mut chain = Chain { ops, own, stores, flags, planes, splats, masks, wanted: None, breadth: 1 };
        for inst in links {
            let (&Kind::Write(reg), Some(mask)) = (&inst.kind, inst.mask) else { continue };
            for plane in 0..self.register(reg).1.planes as usize {
                let (place, half) = (self.register_plane(reg, plane), (inst.args[0], plane));
                if !self.is_in(half, place) || chain.stores.iter().any(|store| store.place == place) {
                    self.evict(place, self.index);
                    chain.stores.push(Store {
                        place,
                        half,
                        mask: self.function.values[mask].constant.is_none().then_some(mask),
                    });
                }
            }
        }
        let operands = chain.ops.iter().flat_map(|(_, inst)| &inst.args).copied();
        let stored = chain.stores.iter().flat_map(|store| [store.half.0].into_iter().chain(store.mask));
        for value in Vec::from_iter(operands.chain(stored)) {
            self.find_operand(&mut chain, value);
        }

        let mut wanted: Vec<Option<Value>> = chain.stores.iter().map(|store| self.bound(&chain, store.mask?)).collect();
        for result in Vec::from_iter(chain.ops.iter().map(|(_, inst)| inst.results[0])) {
            let facts = &self.analysis.facts[result];
            if facts.last_use <= self.index {
                continue;
            }
            let demand = if let Demand::Lanes(mask) = facts.demand { Some(mask) } else { None };
            let is_flag = self.ty(result) == Ty::I1;
            wanted.push(
                demand
                    .and_then(|mask| self.bound(&chain, mask))
                    .or_else(|| self.bound(&chain, result).filter(|_| is_flag)),
            );
            chain.flags.extend(is_flag.then_some(result));
            (0..plane_count(self.ty(result), Shape::Lanes))
                .for_each(|plane| self.keep(&mut chain, (result, plane as usize), demand));
        }
        if let Some(mut masks) = wanted.into_iter().collect::<Option<Vec<Value>>>() {
            masks.sort_unstable();
            masks.dedup();
            let bits = Vec::from_iter(
                masks.into_iter().map(|mask| chain.masks.get(&mask).copied().unwrap_or_else(|| self.mask(mask))),
            );
            chain.wanted = bits.into_iter().reduce(|a, b| self.cursor.ins().bor(a, b));
        }
        let room = (VECTOR_REGISTERS / self.pressure(&chain).max(1)).clamp(1, 4) as u32;
        // With few lanes at work, narrow rounds skip more.
        let most = if chain.wanted.is_some() { 2 } else { 4 };
        chain.breadth = 1 << room.min(most).min(self.function.wave_size.div_ceil(WIDTH)).ilog2();
        chain
    }

    fn find_operand(&mut self, chain: &mut Chain, value: Value) {
        if self.ty(value) == Ty::I1 && !chain.own.contains(&value) && !chain.masks.contains_key(&value) {
            chain.masks.insert(value, self.mask(value));
        }
        for plane in 0..plane_count(self.ty(value), Shape::Lanes) as usize {
            let Some(half) = self.analysis.resolve((value, plane)).filter(|half| !chain.own.contains(&half.0)) else {
                continue;
            };
            let data = self.function.values[half.0];
            if data.shape == Shape::Lanes {
                chain.planes.insert(half, self.source(half));
            } else if data.constant.is_none() && !chain.splats.contains_key(&half) {
                let word = self.word(half.0);
                let word = if half.1 == 0 { word } else { self.cursor.ins().ushr_imm_u(word, 32) };
                let word = self.resize(word, I32);
                chain.splats.insert(half, self.cursor.ins().splat(I32X4, word));
            }
        }
    }

    /// A mask from before the chain that has every lane of this one.
    fn bound(&self, chain: &Chain, mask: Value) -> Option<Value> {
        let Some(&(op, inst)) = chain.ops.iter().find(|(_, inst)| inst.results[0] == mask) else {
            let is_known = self.scalars[mask].is_some();
            return is_known.then_some(mask);
        };
        let factors = match op {
            Op::And => &inst.args[..],
            Op::AndNot => &inst.args[..1],
            _ => &[],
        };
        // One that is at hand first, since a search through both could take exponential time.
        let factor = factors.iter().find(|factor| !chain.own.contains(factor)).or(factors.first())?;
        self.bound(chain, *factor)
    }

    /// Gives a result that is needed later a plane: a register that gets all its wanted lanes, or else a temporary.
    fn keep(&mut self, chain: &mut Chain, half: Half, demand: Option<Value>) {
        let is_home = |(nth, store): &(usize, &Store)| {
            self.analysis.resolve(store.half) == Some(half)
                && (store.mask.is_none() || store.mask == demand)
                && chain.stores[nth + 1..].iter().all(|later| later.place != store.place)
        };
        match chain.stores.iter().enumerate().find(is_home) {
            Some((_, store)) => self.settle(half, store.place),
            None => chain.stores.push(Store { place: self.temporary(half), half, mask: None }),
        }
    }

    /// The most vectors that the chain's own values fill at once, for each vector of lanes.
    fn pressure(&self, chain: &Chain) -> usize {
        let sources =
            |value: Value| [0, 1].into_iter().filter_map(move |plane| Some(self.analysis.resolve((value, plane))?.0));
        let stored = chain.stores.iter().flat_map(|store| sources(store.half.0));
        let mut live: FxHashSet<Value> =
            stored.chain(chain.flags.iter().copied()).filter(|it| chain.own.contains(it)).collect();
        let mut most = 0;
        for (_, inst) in chain.ops.iter().rev() {
            most = most.max(live.iter().map(|&value| 1 + usize::from(self.ty(value) == Ty::I64)).sum());
            live.remove(&inst.results[0]);
            live.extend(inst.args.iter().flat_map(|&arg| sources(arg)).filter(|it| chain.own.contains(it)));
        }
        most + 1
    }

    fn vectors(&mut self, is_exact: bool) -> Vectors<'_, 'a> {
        Vectors { cursor: &mut self.cursor, is_exact }
    }

    fn link(&mut self, chain: &Chain, round: &mut Round, lane: clif::Value, op: Op, inst: &Inst, is_exact: bool) {
        let is_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr | Op::RotateLeft);
        let count = is_shift.then(|| self.scalar(inst.args[1]));
        for nth in 0..chain.breadth {
            let args = &inst.args[..if is_shift { 1 } else { inst.args.len() }];
            let args: SmallVec<[Quad; 3]> =
                args.iter().map(|&arg| self.quad(chain, round, lane, (arg, nth), takes_any_nan(op))).collect();
            round.quads.insert((inst.results[0], nth), self.vectors(is_exact).op(op, &args, count));
        }
    }

    fn quad(
        &mut self,
        chain: &Chain,
        round: &mut Round,
        lane: clif::Value,
        (value, nth): (Value, u32),
        is_float: bool,
    ) -> Quad {
        let whole = self.analysis.resolve((value, 0)).map(|(whole, _)| whole);
        let is_renamed = |&whole: &Value| {
            self.ty(whole) == Ty::I64
                && [0, 1].iter().all(|&it| self.analysis.resolve((value, it)) == Some((whole, it)))
        };
        let value = whole.filter(|_| self.ty(value) == Ty::I64).filter(is_renamed).unwrap_or(value);
        let quad = match (round.quads.get(&(value, nth)), self.ty(value)) {
            (Some(&quad), _) if is_float || chain.own.contains(&value) => quad,
            (_, Ty::I1) => Quad::Words(self.lanes(round, lane, chain.masks[&value], nth)),
            (_, Ty::I64) => {
                Quad::Halves([0, 1].map(|plane| self.words_of(chain, round, lane, ((value, plane), nth), is_float)))
            }
            _ => Quad::Words(self.words_of(chain, round, lane, ((value, 0), nth), is_float)),
        };
        if !is_float {
            return quad;
        }
        let quad = self.vectors(false).as_floats(quad);
        round.quads.insert((value, nth), quad);
        quad
    }

    fn words_of(
        &mut self,
        chain: &Chain,
        round: &mut Round,
        lane: clif::Value,
        (half, nth): (Half, u32),
        is_float: bool,
    ) -> clif::Value {
        let Some(half @ (value, plane)) = self.analysis.resolve(half) else {
            return self.vectors(false).constant([0; 4]);
        };
        if let Some(bits) = self.function.values[value].constant {
            return self.vectors(false).constant([(bits >> (32 * plane)) as u32; 4]);
        } else if let Some(&splat) = chain.splats.get(&half) {
            return splat;
        }
        let words = round.words.get(&(half, nth)).copied().unwrap_or_else(|| match chain.planes.get(&half) {
            Some(&place) => {
                let (base, offset) = self.in_round(round, lane, place, nth);
                self.load(I32X4, base, offset)
            }
            None => self.vectors(false).plane(round.quads[&(value, nth)], plane),
        });
        round.words.insert((half, nth), words);
        // A lane that is off often holds a small integer, which as a float is subnormal and slow.
        match chain.wanted.filter(|_| is_float && !chain.own.contains(&value)) {
            Some(wanted) => {
                let wanted = self.lanes(round, lane, wanted, nth);
                self.cursor.ins().band(words, wanted)
            }
            None => words,
        }
    }

    /// The address of the round's nth vector in a plane.
    fn in_round(&mut self, round: &mut Round, lane: clif::Value, place: Place, nth: u32) -> (clif::Value, usize) {
        let (start, offset) =
            if let Place::Offset(base, offset) = place { (Place::Offset(base, 0), offset) } else { (place, 0) };
        let base = *round.bases.entry(start).or_insert_with(|| {
            let start = if let Place::Offset(base, _) = start { base } else { self.pointer(start) };
            let bytes = self.cursor.ins().ishl_imm_u(lane, 2);
            self.cursor.ins().iadd(start, bytes)
        });
        (base, (offset + 4 * WIDTH * nth) as usize)
    }

    /// The round's nth vector of a mask.
    fn lanes(&mut self, round: &mut Round, lane: clif::Value, bits: clif::Value, nth: u32) -> clif::Value {
        let spread = *round.spread.entry(bits).or_insert_with(|| {
            let rest = self.cursor.ins().ushr(bits, lane);
            let rest = self.resize(rest, I32);
            self.cursor.ins().splat(I32X4, rest)
        });
        *round.lanes.entry((bits, nth)).or_insert_with(|| {
            let own = self.vectors(false).constant([1, 2, 4, 8].map(|bit| bit << (WIDTH * nth)));
            let picked = self.cursor.ins().band(spread, own);
            self.cursor.ins().icmp(IntCC::Equal, picked, own)
        })
    }

    /// Has ones if any float whose bits matter is a NaN.
    fn nans(&mut self, chain: &Chain, round: &Round) -> Option<clif::Value> {
        let strict =
            chain.ops.iter().filter(|(op, _)| !takes_any_nan(*op)).flat_map(|(_, inst)| inst.args.iter().copied());
        let used = strict.chain(chain.stores.iter().map(|store| store.half.0));
        let mut matters: FxHashSet<Value> = used
            .flat_map(|it| [0, 1].map(|plane| self.analysis.resolve((it, plane))))
            .flatten()
            .map(|it| it.0)
            .collect();
        // Half of a double, or a float as half of one, is no longer that float.
        for &arg in chain.ops.iter().flat_map(|(_, inst)| &inst.args) {
            let halves = Vec::from_iter(
                (0..plane_count(self.ty(arg), Shape::Lanes) as usize).map(|it| (self.analysis.resolve((arg, it)), it)),
            );
            let is_whole = |whole: Value| {
                self.ty(whole) == self.ty(arg) && halves.iter().all(|&(half, plane)| half == Some((whole, plane)))
            };
            matters.extend(halves.iter().filter_map(|(half, _)| half.map(|it| it.0)).filter(|&whole| !is_whole(whole)));
        }
        let floats = chain.ops.iter().filter(|(op, inst)| may_give_nan(*op) && matters.contains(&inst.results[0]));
        let quads = floats.flat_map(|(_, inst)| (0..chain.breadth).map(|nth| round.quads[&(inst.results[0], nth)]));
        let nans = Vec::from_iter(quads.map(|quad| self.vectors(false).nans(quad)));
        nans.into_iter().reduce(|a, b| self.cursor.ins().bor(a, b))
    }

    /// Stores the round's results, and gives the chain's flags with those of its lanes added.
    fn end_round(
        &mut self,
        chain: &Chain,
        round: &mut Round,
        lane: clif::Value,
        flags: &[clif::Value],
    ) -> Vec<clif::Value> {
        let mut all = Vec::new();
        for nth in 0..chain.breadth {
            let values = Vec::from_iter(
                chain.stores.iter().map(|store| self.words_of(chain, round, lane, (store.half, nth), false)),
            );
            for (store, mut words) in chain.stores.iter().zip(values) {
                let (base, offset) = self.in_round(round, lane, store.place, nth);
                if let Some(mask) = store.mask {
                    let (mask, old) =
                        (self.quad(chain, round, lane, (mask, nth), false), self.load(I32X4, base, offset));
                    let mask = self.vectors(false).plane(mask, 0);
                    words = self.cursor.ins().bitselect(mask, words, old);
                }
                self.store(words, base, offset);
            }
        }
        for (&value, &earlier) in chain.flags.iter().zip(flags) {
            let bits = |nth| {
                let words = self.vectors(false).plane(round.quads[&(value, nth)], 0);
                let bits = self.cursor.ins().vhigh_bits(I64, words);
                if nth == 0 { bits } else { self.cursor.ins().ishl_imm_u(bits, i64::from(WIDTH * nth)) }
            };
            let bits = Vec::from_iter((0..chain.breadth).map(bits));
            let bits = bits.into_iter().reduce(|a, b| self.cursor.ins().bor(a, b)).unwrap_or(earlier);
            let placed = self.cursor.ins().ishl(bits, lane);
            all.push(self.cursor.ins().bor(earlier, placed));
        }
        all
    }
}
