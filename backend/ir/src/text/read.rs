//! Reads the text form.

use std::fmt::Debug;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::*;

/// The highest number of a value, a block or a register. Numbers are kept, since they choose a value's garbage.
const MAX_NUMBER: u32 = 1 << 20;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ReadError {
    #[error("line {line}: expected {wanted}, and found `{found}`")]
    Syntax { line: usize, wanted: &'static str, found: String },
    #[error(transparent)]
    Invalid(#[from] VerifyError),
}

/// Reads and verifies one function, with the wave's registers that it declares.
///
/// Text cannot hold code. So `routines` finds each routine by its name and result, and a `Print` prints its operands.
/// A `WaveRoutine` takes only its name from there, and gives zeros.
pub fn read(
    text: &str,
    routines: &dyn Fn(&str, Ty) -> Option<Routine>,
) -> std::result::Result<(Function, Registers), ReadError> {
    let no_registers = Registers::default();
    let mut function = Builder::new("", 1, &no_registers).finish();
    function.layout.clear();
    let mut reader = Reader { function, wave: Vec::new(), origin: Origin::default(), routines };
    let lines = || (1..).zip(text.lines()).map(|(number, line)| Line { number, rest: line.trim() });
    // Constants come after every numbered value.
    for mut line in lines() {
        reader.results(&mut line)?;
    }
    for mut line in lines() {
        reader.line(&mut line)?;
        if !line.is_over() {
            return Err(line.error("the end of the line"));
        }
    }
    let mut registers = Registers::default();
    reader.wave.into_iter().for_each(|data| _ = registers.declare(data.name, data.ty, data.shape));
    verify(&reader.function, &registers)?;
    Ok((reader.function, registers))
}

type Result<T> = std::result::Result<T, ReadError>;

struct Reader<'a> {
    function: Function,
    wave: Vec<RegData>,
    origin: Origin,
    routines: &'a dyn Fn(&str, Ty) -> Option<Routine>,
}

impl Reader<'_> {
    fn line(&mut self, line: &mut Line) -> Result<()> {
        if line.is_over() {
        } else if line.eat("function") {
            (self.function.name, self.function.wave_size) = (line.string()?, line.number()?);
        } else if line.eat("register") {
            let ((reg, name), (ty, shape)) = (line.register()?, line.ty()?);
            let (all, index) = match reg {
                Reg::Wave(index) => (&mut self.wave, index as usize),
                Reg::Local(index) => (&mut self.function.locals, index as usize),
            };
            all.resize(all.len().max(index + 1), RegData { name: String::new(), ty: Ty::I1, shape: Shape::Uniform });
            all[index] = RegData { name: name.into(), ty, shape };
        } else if line.eat("preserve") {
            self.function.preserved.push(line.register()?.0);
        } else if line.eat("@") {
            self.origin = Origin(line.hexadecimal()?);
        } else if line.rest.starts_with("block") {
            let block = self.block(line)?;
            self.function.blocks[block].steps = if line.is_over() { 0 } else { line.number()? };
            self.function.layout.push(block);
        } else {
            let open = self.function.layout.last().filter(|&&block| self.function.blocks[block].terminator.is_none());
            let block = *open.ok_or_else(|| line.error("the start of a block"))?;
            let results = self.results(line)?;
            let head = line.word();
            match self.terminator(head, line)? {
                Some(_) if !results.is_empty() => return Err(line.error("no result for a terminator")),
                Some(end) => {
                    let data = &mut self.function.blocks[block];
                    (data.terminator, data.origin) = (Some(end), self.origin);
                }
                None => {
                    let result = results.first().map_or(Ty::I32, |&result| self.function.values[result].ty);
                    let (kind, mut args) = (self.kind(head, line, result)?, SmallVec::new());
                    while !line.is_over() && !line.rest.starts_with("if") {
                        args.push(self.operand(line)?);
                    }
                    let mask = line.eat("if").then(|| self.operand(line)).transpose()?;
                    self.function.blocks[block].insts.push(Inst { kind, args, mask, results, origin: self.origin });
                }
            }
        }
        Ok(())
    }

    fn results(&mut self, line: &mut Line) -> Result<SmallVec<[Value; 2]>> {
        let mut results = SmallVec::new();
        while line.eat("%") {
            let (value, (ty, shape)) = (Value::from_u32(line.index()?), line.ty()?);
            let data = ValueData { ty, shape, constant: None };
            while !self.function.values.is_valid(value) {
                self.function.values.push(data);
            }
            self.function.values[value] = data;
            results.push(value);
        }
        if !results.is_empty() && !line.eat("=") {
            return Err(line.error("`=`"));
        }
        Ok(results)
    }

    fn kind(&mut self, head: &str, line: &mut Line, result: Ty) -> Result<Kind> {
        let routine =
            |line: &mut Line| (self.routines)(&line.string()?, result).ok_or_else(|| line.error("a known routine"));
        let (name, details) = head.split_once('(').unwrap_or((head, ""));
        let access = |line: &Line| access(details).ok_or_else(|| line.error_at("an access", head));
        Ok(match name {
            "WaveRoutine" => {
                Kind::WaveRoutine(crate::WaveRoutine::new(routine(line)?.name, |_, results| results.fill([0; 64])))
            }
            "Routine" => Kind::Routine(routine(line)?),
            "Read" => Kind::Read(line.register()?.0),
            "Write" => Kind::Write(line.register()?.0),
            "ReadIndexed" => Kind::ReadIndexed { first: line.register()?.0, count: line.index()? },
            "WriteIndexed" => Kind::WriteIndexed { first: line.register()?.0, count: line.index()? },
            "Scan" => Kind::Scan(line.op()?),
            "Load" => Kind::Load(access(line)?),
            "Store" => Kind::Store(access(line)?),
            "StoreInFlight" => Kind::StoreInFlight(access(line)?),
            "Atomic" if line.rest.starts_with('"') => Kind::Atomic(access(line)?, Update::Routine(routine(line)?)),
            "Atomic" => Kind::Atomic(access(line)?, Update::Op(line.op()?)),
            "Begin" => Kind::Order(Order::Begin(line.index()? as u8)),
            "Issue" => Kind::Order(Order::Issue(line.one_of(Queue::ALL)?)),
            "Wait" => Kind::Order(Order::Wait(line.one_of(Queue::ALL)?, line.index()?)),
            "Invalidate" => Kind::Order(Order::Invalidate(line.index()? as u8)),
            "WriteBack" => Kind::Order(Order::WriteBack),
            "Fence" => Kind::Order(Order::Fence(Fence::from_bits(line.index()?))),
            "Garbage" => Kind::Garbage(self.function.values.len() as u32),
            "Print" => Kind::Print(Arc::new(Operands)),
            "Remark" => Kind::Remark(Remark { kind: line.one_of(RemarkKind::ALL)?, subject: line.string()? }),
            "Report" => Kind::Report(line.fault()?),
            _ => PLAIN_KINDS.get(head).cloned().ok_or_else(|| line.error_at("an instruction", head))?,
        })
    }

    fn terminator(&mut self, head: &str, line: &mut Line) -> Result<Option<Terminator>> {
        Ok(Some(match head {
            "Jump" => Terminator::Jump(self.block(line)?),
            "Branch" => Terminator::Branch {
                then: self.block(line)?,
                otherwise: self.block(line)?,
                condition: self.operand(line)?,
            },
            "Switch" => {
                let (mut targets, mut default) = (Vec::new(), self.block(line)?);
                while line.rest.starts_with("block") {
                    targets.push(std::mem::replace(&mut default, self.block(line)?));
                }
                Terminator::Switch { targets, default, index: self.operand(line)? }
            }
            "Call" => Terminator::Call {
                next: self.block(line)?,
                return_address: line.hexadecimal()?,
                target: self.operand(line)?,
                context: self.operand(line)?,
                lanes: self.operand(line)?,
            },
            "Leave" => Terminator::Leave {
                target: self.operand(line)?,
                context: self.operand(line)?,
                lanes: self.operand(line)?,
            },
            "Return" => Terminator::Return,
            "Barrier" => Terminator::Barrier {
                next: self.block(line)?,
                rendezvous: line.one_of(
                    [Rendezvous::ArriveAndWait, Rendezvous::Arrive, Rendezvous::Wait]
                        .into_iter()
                        .chain(Rendezvous::NAMED)
                        .chain([Rendezvous::ArriveInCluster, Rendezvous::WaitInCluster]),
                )?,
                lanes: (!line.is_over()).then(|| self.operand(line)).transpose()?,
            },
            "Exit" => Terminator::Exit,
            "Fault" => Terminator::Fault { fault: line.fault()?, lanes: self.operand(line)? },
            _ => return Ok(None),
        }))
    }

    fn block(&mut self, line: &mut Line) -> Result<Block> {
        let block = Block::from_u32(if line.eat("block") { line.index()? } else { return Err(line.error("a block")) });
        while !self.function.blocks.is_valid(block) {
            self.function.blocks.push(BlockData::default());
        }
        Ok(block)
    }

    fn operand(&mut self, line: &mut Line) -> Result<Value> {
        let before = *line;
        if line.eat("%") {
            let value = Value::from_u32(line.index()?);
            let is_defined = self.function.values.get(value).is_some_and(|data| data.constant.is_none());
            return if is_defined { Ok(value) } else { Err(before.error("a value that is defined")) };
        }
        match (line.hexadecimal()?, line.ty()?) {
            (bits, (ty, shape @ Shape::Uniform)) if bits <= ty.ones() => {
                Ok(self.function.values.push(ValueData { ty, shape, constant: Some(bits) }))
            }
            _ => Err(before.error("a uniform constant that fits its type")),
        }
    }
}

/// The instructions that one word describes.
static PLAIN_KINDS: LazyLock<FxHashMap<String, Kind>> = LazyLock::new(|| {
    use Builtin::*;
    let axes = (0..3).flat_map(|axis| [LocalId, GroupId, GroupCount, GroupSize, GlobalOffset].map(|it| it(axis)));
    let plain = [
        LaneId,
        LiveLanes,
        WaveIndex,
        WavesPerGroup,
        BarrierArrivals,
        WorkDimensions,
        PrivateBytes,
        SharedBytes,
        Clock,
    ];
    let builtins = axes.chain(plain).map(|builtin| (format!("{builtin:?}"), Kind::Builtin(builtin)));
    let others = [
        Kind::MaskToBits,
        Kind::BitsToMask,
        Kind::ReadLane,
        Kind::Shuffle,
        Kind::Scatter,
        Kind::LaneBarrier,
        Kind::StoresLanded,
    ];
    let ops = Op::all().into_iter().map(|op| (format!("{op:?}"), Kind::Op(op)));
    ops.chain(builtins).chain(others.map(|kind| (format!("{kind:?}"), kind))).collect()
});

fn access(details: &str) -> Option<Access> {
    let mut parts = details.strip_suffix(')')?.split(',').map(str::trim);
    let (space, bytes) = (parts.next()?, parts.next()?.strip_suffix(" bytes")?.parse().ok()?);
    let spaces = [Space::Global, Space::Shared, Space::Private, Space::Generic];
    let mut access = Access::new(spaces.into_iter().find(|it| format!("{it:?}") == space)?, bytes);
    for part in parts {
        match part.split_once(' ') {
            Some(("at", offset)) => access.offset = offset.parse().ok()?,
            Some(("overrun", block)) => access.overrun_block = block.parse().ok()?,
            _ if part == "atomic" => access.atomic = true,
            _ => return None,
        }
    }
    Some(access)
}

#[derive(Debug)]
struct Operands;

impl Printer for Operands {
    fn print(&self, args: &[u64], _: &mut dyn FnMut(u64) -> Option<u8>, out: &mut Vec<u8>) -> u32 {
        out.extend(format!("{args:x?}\n").bytes());
        0
    }
}

/// What is left of a line. Commas and colons count as spaces.
#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    rest: &'a str,
}

impl<'a> Line<'a> {
    fn error(&self, wanted: &'static str) -> ReadError {
        self.error_at(wanted, self.rest)
    }

    fn error_at(&self, wanted: &'static str, found: &str) -> ReadError {
        ReadError::Syntax { line: self.number, wanted, found: found.into() }
    }

    fn is_over(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with(';')
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_start_matches([' ', '\t', ',', ':']);
        taken
    }

    fn eat(&mut self, start: &str) -> bool {
        self.rest.starts_with(start) && !self.take(start.len()).is_empty()
    }

    /// Letters and digits, with whatever is in brackets after them.
    fn word(&mut self) -> &'a str {
        let mut depth = 0;
        let ends = |c: char| {
            let was_inside = depth > 0;
            depth += i32::from(c == '(') - i32::from(c == ')');
            !was_inside && depth <= 0 && !c.is_ascii_alphanumeric()
        };
        self.take(self.rest.find(ends).unwrap_or(self.rest.len()))
    }

    fn parsed<T>(&mut self, wanted: &'static str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let before = *self;
        parse(self.word()).ok_or_else(|| before.error(wanted))
    }

    fn number<T: FromStr>(&mut self) -> Result<T> {
        self.parsed("a number", |word| word.parse().ok())
    }

    fn index(&mut self) -> Result<u32> {
        self.parsed("a number up to 2^20", |word| word.parse().ok().filter(|&number| number <= MAX_NUMBER))
    }

    fn hexadecimal(&mut self) -> Result<u64> {
        self.parsed("a hexadecimal number", |word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok())
    }

    fn one_of<T: Debug>(&mut self, choices: impl IntoIterator<Item = T>) -> Result<T> {
        self.parsed("the name of a kind", |word| choices.into_iter().find(|choice| format!("{choice:?}") == word))
    }

    fn op(&mut self) -> Result<Op> {
        self.parsed("an op", |word| if let Kind::Op(op) = PLAIN_KINDS.get(word)? { Some(*op) } else { None })
    }

    fn ty(&mut self) -> Result<(Ty, Shape)> {
        self.parsed("a type", |word| {
            let (name, shape) = word.strip_suffix('x').map_or((word, Shape::Uniform), |name| (name, Shape::Lanes));
            Some((Ty::ALL.into_iter().find(|ty| ty.to_string() == name)?, shape))
        })
    }

    fn register(&mut self) -> Result<(Reg, &'a str)> {
        let reg = match self.eat("w") {
            true => Reg::Wave(self.index()?),
            false if self.eat("l") => Reg::Local(self.index()?),
            false => return Err(self.error("a register")),
        };
        let name = self.rest.strip_prefix('{').and_then(|rest| rest.split_once('}')).map(|(name, _)| name);
        self.take(name.map_or(0, |name| name.len() + 2));
        Ok((reg, name.unwrap_or_default()))
    }

    fn string(&mut self) -> Result<String> {
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter();
        let string = strings.next().and_then(std::result::Result::ok).ok_or_else(|| self.error("a string"))?;
        self.take(strings.byte_offset());
        Ok(string)
    }

    fn fault(&mut self) -> Result<Fault> {
        Ok(Fault::new(self.one_of(FaultKind::ALL)?, self.string()?))
    }
}
