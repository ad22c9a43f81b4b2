//! Calling a function that has no signature. Its assembly becomes inline assembly in a kernel, which fills the first
//! registers and stores those that the function hands on as it ends.

use std::collections::BTreeSet;
use std::path::Path;

use wavecheck_llvm_ir::{
    self as llvm, Attribute, BinaryOp, Body, CastOp, InlineAsm, Item, Module, Name, Op, Operand, Type, Value,
};
use wavecheck_llvm_mir::{Document, Register};
use wavecheck_plan::{Plan, Syntax};

/// How many vector and scalar registers get inputs, and how many words of results are compared.
pub const WORDS: usize = 32;
/// The first of the vector registers in which the results leave the assembly.
pub const RESULTS: usize = 128;
/// The bytes of memory between one lane's addresses and the next's.
const LANE_BYTES: u64 = 1024;

/// What a pair of registers holds: some bits of a random number, with others set, plus perhaps an address.
#[derive(Clone, Copy)]
pub struct Pair {
    random: u64,
    set: u64,
    /// Whether to add the start of the memory, and the lane's offset in it.
    address: [bool; 2],
}

const ANY: Pair = Pair { random: u64::MAX, set: 0, address: [false; 2] };
const SMALL: Pair = Pair { random: 0x3f_0000_003f, ..ANY };
/// Ordinary numbers, as halves, singles and doubles alike.
const TAME: Pair = Pair { random: 0x83ff_83ff_83ff_83ff, set: 0x3c00_4000_4000_3c00, ..ANY };
const POINTER: Pair = Pair { random: 0x1f0, set: 0x2000, address: [true; 2] };
const OFFSET: Pair = Pair { random: 0x1f0, set: 0, address: [false, true] };

/// The inputs: how the random numbers are drawn, and the pairs of vector and of scalar registers.
pub const FOR_INTEGERS: [(&str, Pair, Pair); 5] = [
    ("random", ANY, ANY),
    ("edges", ANY, ANY),
    ("random", SMALL, SMALL),
    ("random", POINTER, POINTER),
    ("random", OFFSET, POINTER),
];
pub const FOR_FLOATS: [(&str, Pair, Pair); 1] = [("random", TAME, TAME)];

/// The file and the number of a register such as `vgpr7`.
pub fn number(word: &str) -> Option<(&'static str, usize)> {
    ["vgpr", "sgpr", "agpr"].into_iter().find_map(|file| Some((file, word.strip_prefix(file)?.parse().ok()?)))
}

/// Adds what a module lacks.
pub fn add(module: &mut Module, items: Vec<Item>) {
    for item in items {
        let is_new = module.items.iter().all(|known| known.symbol() != item.symbol());
        module.items.extend(is_new.then_some(item));
    }
}

/// A function's instructions and labels, with a jump to their end in place of each exit.
pub fn as_inline(assembly: &str, nth: usize) -> String {
    let lines = assembly.lines().filter_map(|line| line.split(';').next()).map(str::trim);
    let code = lines
        .filter(|line| line.starts_with(".LBB") || line.starts_with(char::is_lowercase) && !line.contains("DEALLOC"));
    let is_exit = |line: &str| {
        ["s_endpgm", "s_setpc_b64 s[30:31]", "s_set_pc_i64 s[30:31]"].iter().any(|it| line.starts_with(it))
    };
    let code = code.map(|line| if is_exit(line) { "s_branch .LBBend\n".into() } else { format!("{line}\n") });
    (code.collect::<String>() + ".LBBend:\n").replace(".LBB", &format!(".Lcalled{nth}_")).replace('$', "$$")
}

/// For each word of some registers, an instruction that copies it to `{}`.
pub fn copies(registers: &[&Register]) -> Option<Vec<String>> {
    let mut all = Vec::new();
    for register in registers {
        let (words, half) = register.words()?;
        all.extend(words.iter().filter(|word| *word != "mode" && !word.starts_with("exec")).map(|word| {
            match (word.replace("gpr", ""), half) {
                (name, _) if word.starts_with("agpr") => format!("v_accvgpr_read_b32 {{}}, {name}"),
                (name, Some(half)) => format!("v_bfe_u32 {{}}, {name}, {}, 16", 16 * half),
                (name, None) => format!("v_mov_b32 {{}}, {name}"),
            }
        }));
    }
    Some(all)
}

/// The kernel that runs some code, and what that declares.
pub fn kernel(
    nth: usize,
    lanes: u32,
    code: &str,
    copies: &[String],
    used: &BTreeSet<(&str, usize)>,
    modes: &Document,
) -> Vec<Item> {
    let (word, wide, mut body) = (Type::Int(32), Type::Int(64), Body::default());
    let types = [vec![Type::Pointer(1); 3], vec![wide.clone(); 8]].concat();
    let mut kernel = llvm::Function::new(Name::new(format!("caller{nth}")), Type::Void, types);
    kernel.params.iter_mut().enumerate().for_each(|(nth, param)| param.name = Name::new(format!("p{nth}")));
    let params = Vec::from_iter(kernel.params.iter().map(|it| Operand::local(it.ty.clone(), it.name.clone())));
    let lane = body.call("llvm.amdgcn.workitem.id.x", &word, &[]);
    let element = |body: &mut Body, ty: &Type, base: &Operand, lane: &Operand, nth: usize| {
        body.emit(Op::offset(&Type::array(WORDS as u64, ty.clone()), base, &[lane.clone(), Operand::int(32, nth)]))
    };
    let (start, mut inputs) = (body.cast(CastOp::PtrToInt, &params[1], &wide), Vec::new());
    for (lane, first, how) in [(lane.clone(), 0, &params[3..7]), (lane.constant(0), WORDS / 2, &params[7..])] {
        let index = body.cast(CastOp::ZExt, &lane, &wide);
        let (base, offset) = (body.binary(BinaryOp::Mul, &start, &how[2]), body.binary(BinaryOp::Mul, &index, &how[3]));
        for nth in first..first + WORDS / 2 {
            let place = element(&mut body, &wide, &params[0], &lane, nth);
            let steps =
                [(BinaryOp::And, &how[0]), (BinaryOp::Or, &how[1]), (BinaryOp::Add, &base), (BinaryOp::Add, &offset)];
            let random = body.load(&wide, &place, None);
            let pair = steps.into_iter().fold(random, |pair, (op, other)| body.binary(op, &pair, other));
            let pair = body.cast(CastOp::BitCast, &pair, &Type::vector(2, word.clone()));
            for half in 0..2 {
                let value = body.element(&pair, half);
                inputs.push(if first == 0 { value } else { body.intrinsic("amdgcn.readfirstlane", &[value]) });
            }
        }
    }

    let all_lanes = if lanes == 64 { "s_mov_b64 exec, -1" } else { "s_mov_b32 exec_lo, -1" };
    let mut text =
        format!("s_mov_b32 vcc_lo, s8\ns_mov_b32 vcc_hi, s10\ns_mov_b32 m0, s12\ns_bitcmp1_b32 s14, 4\n{code}");
    text += &format!("{all_lanes}\n");
    text.extend(copies.iter().enumerate().map(|(nth, copy)| copy.replace("{}", &format!("v{}", RESULTS + nth)) + "\n"));
    let given = || ["v", "s"].into_iter().flat_map(|file| (0..WORDS).map(move |nth| format!("{{{file}{nth}}}")));
    // One result more than there are keeps the type a struct. The inputs come back too, since they are overwritten.
    let outputs = Vec::from_iter((0..=copies.len()).map(|nth| format!("{{v{}}}", RESULTS + nth)).chain(given()));
    let spoilt = used
        .iter()
        .filter(|(file, nth)| *nth >= WORDS || *file == "agpr")
        .map(|(file, nth)| format!("{}{nth}", &file[..1]));
    let spoilt = spoilt.chain(["vcc", "scc", "memory"].map(String::from)).map(|name| format!("~{{{name}}}"));
    let constraints = Vec::from_iter(outputs.iter().map(|it| format!("={it}")).chain(given()).chain(spoilt)).join(",");
    let callee = Value::Asm(InlineAsm { qualifiers: vec!["sideeffect".into()], text, constraints }.into());
    let call =
        llvm::Call { callee, ..llvm::Call::new(Type::structure(vec![word.clone(); outputs.len()]), "code", inputs) };
    let aggregate = body.emit(Op::Call(call.into()));
    for nth in 0..copies.len() {
        let value = body.emit(Op::ExtractValue { aggregate: aggregate.clone(), path: vec![nth as u32] });
        let place = element(&mut body, &word, &params[2], &lane, nth);
        body.store(&value, &place, None);
    }

    let kept =
        |width, side| if modes.has_mode(&format!("{width}-{side}-denormals")) { "ieee" } else { "preserve-sign" };
    let denormals = |width| format!("{},{}", kept(width, "output"), kept(width, "input"));
    let attributes = [
        ("amdgpu-flat-work-group-size", format!("1,{lanes}")),
        ("amdgpu-ieee", modes.has_mode("ieee").to_string()),
        ("amdgpu-dx10-clamp", modes.has_mode("dx10-clamp").to_string()),
        ("denormal-fp-math", denormals("fp64-fp16")),
        ("denormal-fp-math-f32", denormals("fp32")),
    ];
    kernel.attributes.0.extend(attributes.map(|(key, value)| Attribute::String(key.into(), Some(value))));
    (kernel.convention, kernel.blocks) = (Some("amdgpu_kernel".into()), body.finish(Op::Ret(None)));
    body.declarations.into_values().chain([Item::Function(kernel)]).collect()
}

pub fn plan(nth: usize, lanes: u32, seed: u64, (fill, vector, scalar): &(&str, Pair, Pair)) -> Plan {
    let how = [vector, scalar].map(|Pair { random, set, address: [base, offset] }| {
        format!("{random}u64, {set}u64, {}u64, {}u64", u8::from(*base), u64::from(*offset) * LANE_BYTES)
    });
    let (words, memory) = (WORDS * lanes as usize, (64 * LANE_BYTES + 4 * POINTER.set) / 4);
    let text = format!(
        "BUFFER: inputs u32[{}] = {fill}({seed})\nBUFFER: memory u32[{memory}] = random({seed})\n\
         BUFFER: results u32[{words}] = 0\nLAUNCH: caller{nth}<<<1, {lanes}>>>(inputs, memory, results, {})\n",
        2 * words,
        how.join(", ")
    );
    Plan::parse(&text, Path::new("<inputs>"), Syntax::Bare).ok().flatten().expect("only the numbers in it vary")
}
