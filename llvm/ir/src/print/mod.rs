//! Printing modules.

mod instructions;
mod values;

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter, Result, Write};

use rustc_hash::FxHashMap;

use crate::name::Quoted;
use crate::{Attachments, Function, Global, Item, Linkage, Module, Name, Value};

fn commas<T: Display>(things: impl IntoIterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        let mut separators = [""].into_iter().chain(std::iter::repeat(", "));
        things.clone().into_iter().try_for_each(|thing| write!(f, "{}{thing}", separators.next().unwrap_or_default()))
    })
}

/// Each thing, between `before` and `after`. An `Option` is a list of one or none.
fn each<T: Display>(
    before: &'static str,
    things: impl IntoIterator<Item = T> + Clone,
    after: &'static str,
) -> impl Display {
    fmt::from_fn(move |f| things.clone().into_iter().try_for_each(|thing| write!(f, "{before}{thing}{after}")))
}

fn attachments(before: &'static str, metadata: &Attachments) -> impl Display {
    fmt::from_fn(move |f| metadata.iter().try_for_each(|(kind, node)| write!(f, "{before}!{kind} {node}")))
}

/// Decides where lines break. LLVM does not mind where they do.
struct Page<'a, 'f> {
    out: &'a mut Formatter<'f>,
    /// The line that is being written, if things are to stay on their own.
    line: Option<u32>,
}

impl Page<'_, '_> {
    /// Writes something that came from `line`. With 0, it goes wherever the last thing went.
    fn put(&mut self, line: u32, text: impl Display) -> Result {
        let Some(current) = &mut self.line else { return writeln!(self.out, "{text}") };
        while *current < line {
            self.out.write_char('\n')?;
            *current += 1;
        }
        write!(self.out, "{text} ")
    }

    fn gap(&mut self) -> Result {
        if self.line.is_none() { self.out.write_char('\n') } else { Ok(()) }
    }

    fn module(&mut self, module: &Module) -> Result {
        for (what, text) in [("datalayout", &module.data_layout), ("triple", &module.triple)] {
            text.iter()
                .try_for_each(|text| self.put(0, format_args!("target {what} = {}", Quoted(text.as_bytes()))))?;
        }
        module.items.iter().try_for_each(|item| self.item(item))
    }

    fn item(&mut self, item: &Item) -> Result {
        match item {
            Item::Function(function) => {
                self.gap()?;
                self.function(function)
            }
            Item::Global(global) => self.put(global.line, global),
            Item::Alias(alias) => {
                let start = format!("@{} ={}{}", alias.name, each(" ", alias.linkage, ""), alias.qualifiers);
                let kind = if alias.is_ifunc { "ifunc" } else { "alias" };
                let target = match alias.target.value {
                    Value::Expression(_) => alias.target.untyped().to_string(),
                    _ => alias.target.to_string(),
                };
                self.put(
                    alias.line,
                    format_args!("{start} {kind} {}, {target}{}", alias.ty, each(", ", &alias.properties.0, "")),
                )
            }
            Item::Type(name, ty) => self.put(0, format_args!("%{name} = type {ty}")),
            // LLVM refuses an empty group, and takes one that is never defined as empty.
            Item::Attributes(_, members) if members.0.is_empty() => Ok(()),
            Item::Attributes(number, members) => self.put(0, format_args!("attributes #{number} = {{{members} }}")),
            Item::Metadata { number, is_distinct, node } => {
                self.put(0, format_args!("!{number} = {}{node}", if *is_distinct { "distinct " } else { "" }))
            }
            Item::NamedMetadata(name, nodes) => self.put(0, format_args!("!{name} = !{{{}}}", commas(nodes))),
            Item::Comdat(name, kind) => self.put(0, format_args!("${name} = comdat {kind}")),
            Item::SourceFilename(name) => self.put(0, format_args!("source_filename = {}", Quoted(name))),
            Item::Asm(text) => self.put(0, format_args!("module asm {}", Quoted(text))),
        }
    }

    fn function(&mut self, function: &Function) -> Result {
        let function = &*renumbered(function);
        let Function { name, linkage, qualifiers, convention, result_attributes, result, attributes, .. } = function;
        let params = function.params.iter().map(|param| {
            let name = each(" %", function.is_defined().then_some(&param.name), "");
            fmt::from_fn(move |f| write!(f, "{}{}{name}", param.ty, param.attributes))
        });
        let header = format!(
            "{}{qualifiers}{}{result_attributes} {result} @{name}({}{}){attributes}",
            each(" ", linkage, ""),
            each(" ", convention, ""),
            commas(params),
            values::ellipsis(function.is_variadic, function.params.len()),
        );
        let metadata = attachments(" ", &function.metadata);
        if !function.is_defined() {
            return self.put(function.line, format_args!("declare{metadata}{header}"));
        }
        self.put(function.line, format_args!("define{header}{metadata} {{"))?;
        for (nth, block) in function.blocks.iter().enumerate() {
            if nth > 0 || block.name.number().is_none() {
                self.put(0, format_args!("{}:", block.name))?;
            }
            block.instructions.iter().try_for_each(|inst| self.put(inst.line, format_args!("  {inst}")))?;
        }
        self.put(0, "}")
    }
}

/// The function, with its numbered things counted from zero in order, as LLVM 17 and earlier demand.
fn renumbered(function: &Function) -> Cow<'_, Function> {
    let in_blocks = function.blocks.iter().flat_map(|block| {
        [&block.name].into_iter().chain(block.instructions.iter().filter_map(|instruction| instruction.result.as_ref()))
    });
    let numbers = function.params.iter().map(|param| &param.name).chain(in_blocks).filter_map(Name::number);
    let moved: FxHashMap<u32, u32> = numbers.zip(0..).filter(|(old, new)| old != new).collect();
    if moved.is_empty() {
        return Cow::Borrowed(function);
    }
    let mut function = function.clone();
    function.rename_locals(|name| Some(Name::numbered(*moved.get(&name.number()?)?)));
    Cow::Owned(function)
}

impl Module {
    /// The text, with each function, global and instruction on the line that it was read from.
    pub fn on_its_lines(&self) -> String {
        fmt::from_fn(|out| Page { out, line: Some(1) }.module(self)).to_string() + "\n"
    }
}

impl Display for Module {
    fn fmt(&self, out: &mut Formatter) -> Result {
        Page { out, line: None }.module(self)
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> Result {
        Page { out, line: None }.function(self)
    }
}

impl Display for Global {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Global { name, qualifiers, ty, attributes, .. } = self;
        // The linkage is what tells a reader whether an initialiser follows.
        let linkage = match self.initialiser {
            None => self.linkage.filter(|&linkage| linkage == Linkage::ExternWeak).or(Some(Linkage::External)),
            Some(_) => self.linkage.filter(|linkage| !matches!(linkage, Linkage::External | Linkage::ExternWeak)),
        };
        let space = each(" addrspace(", Some(self.space).filter(|&space| space != 0), ")");
        let outside = if self.is_externally_initialized { " externally_initialized" } else { "" };
        let kind = if self.is_constant { "constant" } else { "global" };
        write!(f, "@{name} ={}{qualifiers}{space}{outside} {kind} {ty}", each(" ", linkage, ""))?;
        self.initialiser.iter().try_for_each(|value| write!(f, " {}", values::value(ty, value)))?;
        write!(f, "{}{}{attributes}", each(", ", &self.properties.0, ""), attachments(", ", &self.metadata))
    }
}
