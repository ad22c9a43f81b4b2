//! Dropping the parameters that a reduced kernel no longer uses. `llvm-reduce` cannot, since the plan must follow.

use wavecheck_plan::{Plan, Step};
use wavecheck_toolchain::Job;
use wavecheck_toolchain::ir_text::tokens;

use crate::lab;
use crate::shrink::drop_unused_buffers;
use crate::subject::{Subject, printed};
use crate::syntax::split_commas;

/// Gives the IR and the launches without them, if there is one kernel and it has any.
pub fn without_unused_parameters(subject: &Subject, plan: &Plan) -> Option<(String, Plan)> {
    let (ir, is_used) = trim(&subject.ir)?;
    let mut plan = lab::launches_only(plan, usize::MAX);
    for step in &mut plan.steps {
        if let Step::Launch(launch) = step {
            let mut is_used = Some(is_used.iter()).filter(|it| it.len() == launch.arguments.len())?;
            launch.arguments.retain(|_| is_used.next() == Some(&true));
        }
    }
    drop_unused_buffers(&mut plan);
    Some((printed(&Job::new(&subject.build).ok()?, &ir).ok()?, plan))
}

/// The new IR, and for each parameter whether it stays.
fn trim(ir: &str) -> Option<(String, Vec<bool>)> {
    let is_kernel = |line: &&str| {
        line.starts_with("define ") && tokens(line).any(|token| matches!(token, "amdgpu_kernel" | "spir_kernel"))
    };
    let [header] = ir.lines().filter(is_kernel).collect::<Vec<_>>()[..] else { return None };
    let (before, body) = ir.split_once(header)?;
    let name = header.find('@')?;
    let (start, mut depth) = (name + header[name..].find('(')? + 1, 1);
    let end = start
        + header[start..].find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        })?;
    let parameters = split_commas(&header[start..end]);
    let names: Vec<&str> = parameters.iter().map(|it| tokens(it).last()).collect::<Option<_>>()?;
    let own = body.split("\n}").next()?;
    let is_used: Vec<bool> = names.iter().map(|name| tokens(own).any(|token| token == *name)).collect();
    let kept: Vec<&str> = std::iter::zip(parameters, &is_used).filter(|(_, is)| **is).map(|(it, _)| it).collect();
    // An entry block with no label takes the number after the parameters'.
    let numbered = names.iter().filter(|name| name.trim_start_matches('%').parse::<u32>().is_ok()).count();
    let label = if body.starts_with("\n  ") { format!("\n{numbered}:") } else { String::new() };
    let ir = format!("{before}{}{}{}{label}{body}", &header[..start], kept.join(", "), &header[end..]);
    is_used.contains(&false).then_some((ir, is_used))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_entry_block_keeps_its_number() {
        let body = "\n  br label %4\n4:\n  %5 = phi ptr addrspace(1) [ %1, %3 ]\n  ret void\n}\n";
        let ir = format!("define amdgpu_kernel void @k({{ i32, i8 }} %0, ptr addrspace(1) %1, i32 %2) #0 {{{body}");
        let trimmed = format!("define amdgpu_kernel void @k(ptr addrspace(1) %1) #0 {{\n3:{body}");
        assert_eq!(super::trim(&ir), Some((trimmed, vec![false, true, false])));
    }
}
