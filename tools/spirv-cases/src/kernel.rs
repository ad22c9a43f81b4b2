//! The kernel around a case's code: it loads the inputs of a row, and stores the outputs.

use crate::Case;

const INPUTS: [&str; 4] = ["a", "b", "c", "d"];
const OUTPUTS: [&str; 4] = ["r", "s", "t", "u"];

/// How the code gets its inputs. Each takes another way through the frontend and the JIT.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// A work-item for each row.
    PerLane,
    /// A work-group for each row.
    Uniform,
    /// A copy of the code for each row.
    Constant,
}

/// The code that applies one instruction to the inputs. Words after its name are literals, and decorations follow a `+`.
pub fn single(instruction: &str, case: &Case) -> Vec<String> {
    let mut parts = instruction.split(" + ");
    let (name, literals) = parts.next().map(|first| first.split_once(' ').unwrap_or((first, ""))).unwrap_or_default();
    let mut operands: String = INPUTS[..case.inputs.len()].iter().map(|input| format!(" %{input}")).collect();
    operands = format!("{operands} {literals}");
    let outputs: Vec<&str> = case.outputs.iter().map(|ty| ty.name.as_str()).collect();
    let apply = |result: &str, ty: &str, last: &str| match name {
        _ if name.starts_with("Op") => format!("%{result} = {name} %{ty}{operands}"),
        _ if name.starts_with('@') => format!("%{result} = OpFunctionCall %{ty} {name}{operands}"),
        _ if name.starts_with(char::is_uppercase) => format!("%{result} = OpExtInst %{ty} %gl {name}{operands}{last}"),
        _ => format!("%{result} = OpExtInst %{ty} %cl {name}{operands}{last}"),
    };
    let mut code = match outputs[..] {
        [first, second] if name.starts_with("Op") || name.starts_with('@') || name.ends_with("Struct") => vec![
            apply("both", &format!("{{{first},{second}}}"), ""),
            format!("%r = OpCompositeExtract %{first} %both 0"),
            format!("%s = OpCompositeExtract %{second} %both 1"),
        ],
        [first, second] => vec![
            format!("%second = OpVariable %private.{second} Function"),
            apply("r", first, "%second"),
            format!("%s = OpLoad %{second} %second"),
        ],
        _ => vec![apply("r", outputs[0], "")],
    };
    code.extend(parts.map(|decoration| format!("OpDecorate %r {decoration}")));
    code
}

pub fn text(case: &Case, form: Form) -> String {
    // Other functions, and what is declared after them, follow the kernel's own code.
    let own = case.code.iter().position(|line| line.contains("= OpFunction ")).unwrap_or(case.code.len());
    let (code, rest) = case.code.split_at(own);
    let mut lines = Vec::new();
    if form == Form::Constant {
        for (index, row) in case.rows.iter().enumerate() {
            let rename = |word: &str| match INPUTS.iter().position(|input| word.strip_prefix('%') == Some(input)) {
                Some(column) => {
                    let components = case.inputs[column].components(&row[column]).unwrap_or_default();
                    let texts: Vec<&str> = components.into_iter().map(|(text, _)| text).collect();
                    format!("%{}:{}", case.inputs[column].name, texts.join(","))
                }
                None if word == "%id" => format!("%i32:{index}"),
                None if ["%r", "%s", "%both", "%second"].contains(&word) || word.contains('~') => {
                    format!("{word}/{index}")
                }
                None => word.into(),
            };
            let copy = code.iter().cloned().chain(stores(case));
            lines.extend(copy.map(|line| line.split(' ').map(rename).collect::<Vec<_>>().join(" ")));
        }
    } else {
        lines.extend(match form {
            Form::PerLane => vec!["%id = OpLoad %size %GlobalLinearId=size".to_owned()],
            _ => vec!["%ids = OpLoad %3xi64 %WorkgroupId=3xi64".into(), "%id = OpCompositeExtract %i64 %ids 0".into()],
        });
        lines.extend(loads(case).into_iter().chain(code.iter().cloned()).chain(stores(case)));
    }
    let (variables, lines): (Vec<_>, Vec<_>) =
        lines.into_iter().partition(|line| line.contains("OpVariable") && line.contains(" Function"));

    let columns = INPUTS.iter().zip(&case.inputs).chain(OUTPUTS.iter().zip(&case.outputs));
    let columns: Vec<_> =
        columns.map(|(name, ty)| (name, ty.stand_in().map_or(ty.name.clone(), |[bytes, ..]| bytes))).collect();
    let types: String = columns.iter().map(|(_, ty)| format!(",global.{ty}")).collect();
    let mut all =
        vec!["OpEntryPoint Kernel %main \"main\"".into(), format!("%main = OpFunction %void None %fn(void{types})")];
    all.extend(columns.iter().map(|(name, ty)| format!("%all_{name} = OpFunctionParameter %global.{ty}")));
    all.push("%entry = OpLabel".into());
    all.extend(variables.into_iter().chain(lines).chain(["OpReturn".into(), "OpFunctionEnd".into()]));
    [all, rest.to_vec()].concat().join("\n")
}

fn loads(case: &Case) -> Vec<String> {
    let load = |(name, ty): (&&str, &crate::value::Type)| match ty.stand_in() {
        Some([bytes, zero, _]) => vec![
            format!("%at~{name} = OpPtrAccessChain %global.{bytes} %all_{name} %id"),
            format!("%byte~{name} = OpLoad %{bytes} %at~{name}"),
            format!("%{name} = OpINotEqual %{} %byte~{name} %{zero}", ty.name),
        ],
        None => vec![
            format!("%at~{name} = OpPtrAccessChain %global.{} %all_{name} %id", ty.name),
            format!("%{name} = OpLoad %{} %at~{name}", ty.name),
        ],
    };
    INPUTS.iter().zip(&case.inputs).flat_map(load).collect()
}

fn stores(case: &Case) -> Vec<String> {
    let store = |(name, ty): (&&str, &crate::value::Type)| match ty.stand_in() {
        Some([bytes, zero, one]) => vec![
            format!("%at~{name} = OpPtrAccessChain %global.{bytes} %all_{name} %id"),
            format!("%byte~{name} = OpSelect %{bytes} %{name} %{one} %{zero}"),
            format!("OpStore %at~{name} %byte~{name}"),
        ],
        None => vec![
            format!("%at~{name} = OpPtrAccessChain %global.{} %all_{name} %id", ty.name),
            format!("OpStore %at~{name} %{name}"),
        ],
    };
    OUTPUTS.iter().zip(&case.outputs).flat_map(store).collect()
}
