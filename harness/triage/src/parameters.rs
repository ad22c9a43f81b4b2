//! Dropping the parameters that a reduced kernel no longer uses. `llvm-reduce` cannot, since the plan must follow.

use std::collections::HashSet;

use wavecheck_llvm_ir::{Module, Value};
use wavecheck_plan::{Plan, Step};
use wavecheck_toolchain::Job;

use crate::lab;
use crate::shrink::drop_unused_buffers;
use crate::subject::{Subject, model, printed};

/// Gives the IR and the launches without them, if there is one kernel and it has any.
pub fn without_unused_parameters(subject: &Subject, plan: &Plan) -> Option<(String, Plan)> {
    let mut module = model(&subject.ir);
    let is_used = trim(&mut module)?;
    let mut plan = lab::launches_only(plan, usize::MAX);
    for step in &mut plan.steps {
        if let Step::Launch(launch) = step {
            let is_in_order = !launch.arguments.iter().any(|it| matches!(it, wavecheck_plan::Argument::Named(..)));
            let mut is_used = Some(is_used.iter()).filter(|it| it.len() == launch.arguments.len() && is_in_order)?;
            launch.arguments.retain(|_| is_used.next() == Some(&true));
        }
    }
    drop_unused_buffers(&mut plan);
    Some((printed(&Job::new(&subject.build).ok()?, &module.to_string()).ok()?, plan))
}

/// Gives for each parameter whether it stays.
fn trim(module: &mut Module) -> Option<Vec<bool>> {
    let [kernel] = &mut module.functions_mut().filter(|it| it.is_kernel()).collect::<Vec<_>>()[..] else { return None };
    let mut used = HashSet::new();
    for instruction in kernel.instructions_mut() {
        instruction
            .op
            .edit_values(|value| used.extend(if let Value::Local(name) = value { Some(name.clone()) } else { None }));
    }
    let is_used: Vec<bool> = kernel.params.iter().map(|param| used.contains(&param.name)).collect();
    kernel.params.retain(|param| used.contains(&param.name));
    is_used.contains(&false).then_some(is_used)
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_is_numbered_is_numbered_anew() {
        let ir = "define amdgpu_kernel void @k({ i32, i8 } %0, ptr %1, i32 %2) { br label %4 4: %5 = phi ptr [ %1, %3 ] ret void }";
        let trimmed = "define amdgpu_kernel void @k(ptr %0) { br label %2 2: %3 = phi ptr [ %0, %1 ] ret void }";
        let mut module = super::model(ir);
        assert_eq!(super::trim(&mut module), Some(vec![false, true, false]));
        assert_eq!(module.to_string(), super::model(trimmed).to_string());
    }
}
