//! Walking over the operands and types in a module.

use crate::{
    Argument, Attribute, Attributes, Fragment, Function, Item, Metadata, Module, Name, Op, Operand, Type, Value,
};

/// The operands of an op, by `&` or by `&mut`.
macro_rules! operands {
    ($op:expr, $iter:ident $(, $mut:tt)?) => {
        match $op {
            Op::Binary { a, b, .. } | Op::ICmp { a, b, .. } | Op::FCmp { a, b, .. } => vec![a, b],
            Op::FNeg { value, .. } | Op::Cast { value, .. } | Op::Freeze(value) => vec![value],
            Op::Select { condition, a, b, .. } => vec![condition, a, b],
            Op::Phi { incoming, .. } => incoming.$iter().map(|(value, _)| value).collect(),
            Op::ExtractElement { vector, index } => vec![vector, index],
            Op::InsertElement { vector, element, index } => vec![vector, element, index],
            Op::ShuffleVector { a, b, mask } => vec![a, b, mask],
            Op::ExtractValue { aggregate, .. } => vec![aggregate],
            Op::InsertValue { aggregate, element, .. } => vec![aggregate, element],
            Op::Alloca { count: value, .. } | Op::Ret(value) => value.$iter().collect(),
            Op::Load { pointer, .. } | Op::VaArg { list: pointer, .. } => vec![pointer],
            Op::Store { value, pointer, .. } => vec![value, pointer],
            Op::CmpXchg { pointer, expected, new, .. } => vec![pointer, expected, new],
            Op::AtomicRmw { pointer, value, .. } => vec![pointer, value],
            Op::GetElementPtr { base, indices, .. } => [base].into_iter().chain(indices).collect(),
            Op::Call(call) => {
                let arguments = call.arguments.$iter().map(|argument| &$($mut)? argument.operand);
                arguments.chain(call.bundles.$iter().flat_map(|(_, operands)| operands)).collect()
            }
            Op::CondBr { condition, .. } => vec![condition],
            Op::Switch { value, cases, .. } => [value].into_iter().chain(cases.$iter().map(|(case, _)| case)).collect(),
            Op::Fence(_) | Op::Br(_) | Op::Unreachable | Op::DebugRecord { .. } | Op::Other { .. } => Vec::new(),
        }
    };
}

impl Op {
    /// In the order of the text. A call's callee is not among them, since it has no type there.
    pub fn operands(&self) -> Vec<&Operand> {
        operands!(self, iter)
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Operand> {
        operands!(self, iter_mut, mut)
    }

    /// Visits every value in it, with the callee and the parts of constants, but nothing in metadata.
    pub fn each_value<'a>(&'a self, visit: &mut dyn FnMut(&'a Value)) {
        if let Op::Call(call) = self {
            call.callee.each_value(visit);
        }
        self.operands().into_iter().for_each(|operand| operand.value.each_value(visit));
    }

    /// Edits every value and type in it, those in metadata too. Parts come before what holds them.
    pub fn edit(&mut self, editor: &mut Editor) {
        self.operands_mut().into_iter().for_each(|operand| editor.operand(operand));
        match self {
            Op::Cast { to: ty, .. }
            | Op::Phi { ty, .. }
            | Op::Alloca { ty, .. }
            | Op::Load { ty, .. }
            | Op::GetElementPtr { ty, .. }
            | Op::VaArg { ty, .. } => (editor.ty)(ty),
            Op::Call(call) => {
                (editor.ty)(&mut call.result);
                editor.value(&mut call.callee);
                editor.attributes(&mut call.result_attributes);
                call.arguments.iter_mut().for_each(|argument| editor.attributes(&mut argument.attributes));
            }
            Op::DebugRecord { arguments, .. } => arguments.iter_mut().for_each(|argument| editor.metadata(argument)),
            _ => {}
        }
    }

    /// Edits every value in it, as [`Op::edit`] does.
    pub fn edit_values(&mut self, mut edit: impl FnMut(&mut Value)) {
        self.edit(&mut Editor { ty: &mut |_| {}, value: &mut edit });
    }

    /// The blocks that it names, as successors or as a phi's predecessors.
    pub fn labels_mut(&mut self) -> Vec<&mut Name> {
        match self {
            Op::Br(next) => vec![next],
            Op::CondBr { then, otherwise, .. } => vec![then, otherwise],
            Op::Switch { default, cases, .. } => {
                [default].into_iter().chain(cases.iter_mut().map(|(_, to)| to)).collect()
            }
            Op::Phi { incoming, .. } => incoming.iter_mut().map(|(_, from)| from).collect(),
            Op::Call(call) => call.destinations.iter_mut().collect(),
            _ => Vec::new(),
        }
    }
}

impl Value {
    /// Visits it, and every constant in it.
    pub fn each_value<'a>(&'a self, visit: &mut dyn FnMut(&'a Value)) {
        visit(self);
        match self {
            Value::Aggregate(_, elements) => elements.iter().for_each(|element| element.value.each_value(visit)),
            Value::Splat(element) => element.value.each_value(visit),
            Value::Expression(op) => op.each_value(visit),
            _ => {}
        }
    }
}

impl Function {
    /// Gives parameters, blocks and results new names, wherever they are named. `None` leaves one as it is.
    pub fn rename_locals(&mut self, new: impl Fn(&Name) -> Option<Name>) {
        let rename = |name: &mut Name| *name = new(name).unwrap_or_else(|| name.clone());
        self.params.iter_mut().for_each(|param| rename(&mut param.name));
        self.blocks.iter_mut().for_each(|block| rename(&mut block.name));
        for instruction in self.instructions_mut() {
            instruction.result.iter_mut().chain(instruction.op.labels_mut()).for_each(rename);
            instruction.op.edit_values(|value| {
                if let Value::Local(name) = value {
                    rename(name);
                }
            });
            if let Op::Other { rest, .. } = &mut instruction.op {
                rest.iter_mut().for_each(|fragment| {
                    if let Fragment::Local(name) = fragment {
                        rename(name);
                    }
                });
            }
        }
    }
}

impl Item {
    /// Visits every value in a function's body, a global's initialiser or an alias.
    pub fn each_value<'a>(&'a self, visit: &mut dyn FnMut(&'a Value)) {
        match self {
            Item::Function(function) => function.instructions().for_each(|inst| inst.op.each_value(visit)),
            Item::Global(global) => global.initialiser.iter().for_each(|value| value.each_value(visit)),
            Item::Alias(alias) => alias.target.value.each_value(visit),
            _ => {}
        }
    }
}

/// What to do to each type and each value.
pub struct Editor<'a> {
    /// It gets whole types, and not their parts.
    pub ty: &'a mut dyn FnMut(&mut Type),
    pub value: &'a mut dyn FnMut(&mut Value),
}

impl Editor<'_> {
    fn operand(&mut self, operand: &mut Operand) {
        (self.ty)(&mut operand.ty);
        self.value(&mut operand.value);
    }

    fn value(&mut self, value: &mut Value) {
        match value {
            Value::Aggregate(_, elements) => elements.iter_mut().for_each(|element| self.operand(element)),
            Value::Splat(element) => self.operand(element),
            Value::Expression(op) => op.edit(self),
            Value::Metadata(metadata) => self.metadata(metadata),
            _ => {}
        }
        (self.value)(value);
    }

    fn metadata(&mut self, metadata: &mut Metadata) {
        match metadata {
            Metadata::Value(operand) => self.operand(operand),
            Metadata::Tuple(members) | Metadata::ArgList(members) => {
                members.iter_mut().for_each(|member| self.metadata(member))
            }
            _ => {}
        }
    }

    fn attributes(&mut self, attributes: &mut Attributes) {
        for attribute in &mut attributes.0 {
            match attribute {
                Attribute::Word(_, Argument::Type(ty)) => (self.ty)(ty),
                Attribute::Word(_, Argument::Operand(operand)) => self.operand(operand),
                _ => {}
            }
        }
    }
}

impl Module {
    /// Edits every value and type in the module. Parts of a constant come before what holds them.
    pub fn edit(&mut self, editor: &mut Editor) {
        for item in &mut self.items {
            match item {
                Item::Function(function) => {
                    (editor.ty)(&mut function.result);
                    editor.attributes(&mut function.attributes);
                    for param in &mut function.params {
                        (editor.ty)(&mut param.ty);
                        editor.attributes(&mut param.attributes);
                    }
                    function.instructions_mut().for_each(|instruction| instruction.op.edit(editor));
                }
                Item::Global(global) => {
                    (editor.ty)(&mut global.ty);
                    global.initialiser.iter_mut().for_each(|value| editor.value(value));
                }
                Item::Alias(alias) => {
                    (editor.ty)(&mut alias.ty);
                    editor.operand(&mut alias.target);
                }
                Item::Type(_, ty) => (editor.ty)(ty),
                Item::Metadata { node, .. } => editor.metadata(node),
                _ => {}
            }
        }
    }

    pub fn edit_types(&mut self, mut edit: impl FnMut(&mut Type)) {
        self.edit(&mut Editor { ty: &mut edit, value: &mut |_| {} });
    }

    pub fn edit_values(&mut self, mut edit: impl FnMut(&mut Value)) {
        self.edit(&mut Editor { ty: &mut |_| {}, value: &mut edit });
    }

    /// Edits the attributes of every function and call, and every group of them.
    pub fn edit_function_attributes(&mut self, mut edit: impl FnMut(&mut Attributes)) {
        for item in &mut self.items {
            match item {
                Item::Attributes(_, members) => edit(members),
                Item::Function(function) => {
                    edit(&mut function.attributes);
                    for instruction in function.instructions_mut() {
                        if let Op::Call(call) = &mut instruction.op {
                            edit(&mut call.attributes);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Gives functions, globals and aliases new names, wherever they are named. `None` leaves one as it is.
    pub fn rename_symbols(&mut self, new: impl Fn(&Name) -> Option<Name>) {
        let rename = |name: &mut Name| *name = new(name).unwrap_or_else(|| name.clone());
        for item in &mut self.items {
            match item {
                Item::Function(function) => rename(&mut function.name),
                Item::Global(global) => rename(&mut global.name),
                Item::Alias(alias) => rename(&mut alias.name),
                // A bare `comdat` means the one with its owner's name.
                Item::Comdat(name, _) => rename(name),
                _ => {}
            }
        }
        self.edit_values(|value| {
            if let Value::Global(name) = value {
                rename(name);
            }
        });
    }
}
