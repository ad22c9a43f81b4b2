//! Naming causes, so that the kernels that meet one bug fall into one group.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use wavecheck_toolchain::Crash;
use wavecheck_triage::Culprit;

use crate::tree::{Kernel, Kind, Node};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

/// The pass that crashed, and the first words of its complaint with the opcode, if it names one.
pub fn crash(crash: &Crash) -> String {
    // GlobalISel and SelectionDAG both print an instruction as `RESULTS = [FLAGS] OPCODE OPERANDS`.
    static INSTRUCTION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"((?:[Cc]annot|unable to) [a-z ]+): (?:[^=]*= )?(?:(?:n[a-z]{2,3}|exact|disjoint|samesign) )*([\w:]+).*",
        )
    });
    let reason = INSTRUCTION.replace(crash.reason.trim_start_matches("LLVM ERROR: "), "$1: $2");
    let reason = refusal(reason.trim_end_matches(" (core dumped)"));
    Crash { reason, ..crash.clone() }.to_string()
}

/// The gist of a message, without the names and numbers of one kernel.
pub fn refusal(message: &str) -> String {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\S*(kernel\.ll|<unknown>)[:\d]*: | ?\(?in function:? '?@?kernel\d.*?(\): |\)$|'|$)")
    });
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"kernel\d+(_\d+)?|%[\w.]+|\b0x[0-9a-f]+|\b[vst]?\d+\b"));
    let mut lines = message.lines().filter(|line| !line.ends_with("failed:") && !line.contains("warning: "));
    NAME.replace_all(&PLACE.replace_all(lines.next().unwrap_or_default(), ""), "_").into()
}

/// The last kernel that a tool's complaint names.
pub fn kernel_named(said: &str) -> Option<&str> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"kernel\d+"));
    NAME.find_iter(said).last().map(|found| found.as_str())
}

/// What the groups of one bug share: its pass, and in a pass that has many rewrites, the step or else the operations.
pub fn bug(kernel: &Kernel, culprit: &Culprit) -> Option<String> {
    let pass = culprit.pass.name()?;
    Some(match culprit.rewrite() {
        Some(rewrite) => format!("{pass}, {rewrite}"),
        None if culprit.is_lowering() => format!("{pass}, on {}", most_telling(kernel).1.join(", ")),
        None => pass.into(),
    })
}

/// Whether a kernel is named for its control flow or its calls, which any pass may get wrong.
pub fn is_vague(kernel: &Kernel) -> bool {
    kernel.body.walk().any(|node| matches!(node.kind, Kind::Graph | Kind::Repeat(_) | Kind::Call { .. }))
}

/// The names of the most telling kind of thing in a kernel, after its rank.
fn most_telling(kernel: &Kernel) -> (u8, Vec<String>) {
    let mut ranked: BTreeSet<(u8, String)> = kernel.body.walk().filter_map(feature).collect();
    ranked.extend(kernel.attributes().map(|name| (0, name.into())));
    let best = ranked.first().map_or(0, |(rank, _)| *rank);
    (best, ranked.into_iter().filter(|(rank, _)| *rank == best).map(|(_, name)| name).collect())
}

/// What is left in a reduced kernel. The most telling kind of thing in it stands for the whole.
pub fn contents(kernel: &Kernel) -> String {
    let (best, names) = most_telling(kernel);
    let values = || kernel.body.walk().filter(|node| node.is_expression());
    let shape = match names.len() {
        _ if best == 0 => "",
        _ if values().any(|node| node.ty.bits > 64) => " of i128",
        _ if values().any(|node| node.ty.bits > 1 && node.ty.container() != node.ty) => " of odd widths",
        _ if values().any(is_on_booleans) => " of i1",
        _ if values().any(|node| node.ty.is_vector()) => " of vectors",
        _ => "",
    };
    let has_flags = values().any(|node| matches!(node.kind, Kind::Flagged(_)));
    names.join(", ") + shape + if has_flags { " with flags" } else { "" }
}

/// Whether an operation that is not meant for booleans takes or gives them.
fn is_on_booleans(node: &Node) -> bool {
    match node.kind {
        Kind::Op("zext" | "sext", _) => false,
        Kind::Op(name, _) if name.starts_with("fpto") => node.ty.bits == 1,
        _ => node.children.last().is_some_and(|operand| operand.ty.bits == 1),
    }
}

/// What a node does, after how little that says of a bug.
fn feature(node: &Node) -> Option<(u8, String)> {
    let (rank, name) = match node.kind {
        Kind::Graph | Kind::Repeat(_) => {
            let goes_back = |(index, block): (usize, &Node)| block.targets().iter().any(|&target| target <= index);
            let is_loop = node.kind != Kind::Graph || node.children.iter().enumerate().any(goes_back);
            (0, if is_loop { "loop" } else { "branch" })
        }
        Kind::Call { .. } => (0, if node.children.len() > 2 { "indirect call" } else { "call" }),
        Kind::Element(_) => (0, "private array"),
        Kind::Exchange { .. } => (0, "shared memory"),
        Kind::SharedAtomic(name) | Kind::OwnAtomic(name) | Kind::Accumulate(name) => {
            return Some((0, format!("atomic {name}")));
        }
        Kind::Message(message) => return Some((0, format!("message between {}", message.route.parties()))),
        Kind::Buffered(_) => (0, "buffer"),
        Kind::Bfloat(name) => return Some((0, format!("bfloat {name}"))),
        Kind::Op(name, _) if name.starts_with("amdgcn.") => (0, name),
        Kind::Op(name, _) => {
            let name = name.trim_start_matches("llvm.").split(' ').next().unwrap_or(name);
            match name {
                "zext" | "sext" | "trunc" | "bitcast" | "extractelement" | "insertelement" | "shufflevector" => {
                    (4, name)
                }
                "and" | "or" | "xor" | "shl" | "lshr" | "ashr" | "icmp" | "fcmp" | "select" | "fneg" | "fabs" => {
                    (3, name)
                }
                "add" | "sub" | "fpext" | "fptrunc" => (2, name),
                _ => (1, name),
            }
        }
        Kind::Output => (5, "copy"),
        _ => return None,
    };
    Some((rank, name.into()))
}

#[cfg(test)]
mod tests {
    use wavecheck_toolchain::Crash;

    #[test]
    fn a_crash_is_named_without_its_operands() {
        for (reason, cause) in [
            (
                "LLVM ERROR: cannot select: %9:iid(s64), %10:_(s1) = G_SADDO %7:iid, %8:iid (in function: kernel3)",
                "cannot select: G_SADDO",
            ),
            (
                "LLVM ERROR: unable to legalize instruction: G_STORE %5:_(s48), %2:_(p1) :: (store (s48))",
                "unable to legalize instruction: G_STORE",
            ),
            (
                "LLVM ERROR: Cannot select: 0x55d0: v2i16 = nsw AMDGPUISD::PERM 0x55e0, Constant:i32<7>",
                "Cannot select: AMDGPUISD::PERM",
            ),
            (
                "LLVM ERROR: Cannot select: t31: i1 = fp_to_uint_sat t7, ValueType:ch:i1",
                "Cannot select: fp_to_uint_sat",
            ),
            ("signal: 11 (SIGSEGV) (core dumped)", "signal: _ (SIGSEGV)"),
        ] {
            let (command, stderr) = Default::default();
            let crash = Crash { tool: "llc".into(), reason: reason.into(), pass: None, command, stderr };
            assert_eq!(super::crash(&crash), format!("llc crashed: {cause}"));
        }
    }
}
