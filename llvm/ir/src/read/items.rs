//! Reading what stands at the top of a module.

use super::{Reader, Result, Token};
use crate::{
    Alias, Attachments, Attributes, Block, Function, Global, Item, Linkage, Module, Name, Operand, Param, Type, Value,
};

const QUALIFIERS: [&str; 7] =
    ["dso_local", "dso_preemptable", "default", "hidden", "protected", "dllimport", "dllexport"];

/// Gives numbers to the things in a function that have no names.
#[derive(Default)]
struct Counter(u32);

impl Counter {
    fn name(&mut self, written: Option<Name>) -> Name {
        let name = written.unwrap_or_else(|| Name::numbered(self.0));
        self.0 = name.number().map_or(self.0, |number| number.saturating_add(1));
        name
    }
}

impl Reader<'_> {
    pub(super) fn module(mut self) -> Result<Module> {
        let mut module = Module::default();
        loop {
            match (self.token, self.text()) {
                (Token::End, _) => return Ok(module),
                (Token::Word, "target") => {
                    self.take();
                    let is_triple = self.eat("triple");
                    if !is_triple {
                        self.expect("datalayout")?;
                    }
                    let text = self.assigned(Self::string)?;
                    *if is_triple { &mut module.triple } else { &mut module.data_layout } = Some(text);
                }
                // Neither a summary nor an order of uses changes what the module means.
                (Token::Summary, _) => {
                    self.take();
                    self.assigned(|reader| reader.token_of(Token::Label, "the kind of a summary"))?;
                    if self.token == Token::Integer { _ = self.take() } else { _ = self.parenthesised()? }
                }
                (Token::Word, "uselistorder" | "uselistorder_bb") => self.use_list_order()?,
                _ => module.items.push(self.item()?),
            }
        }
    }

    fn assigned<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("=")?;
        rule(self)
    }

    fn use_list_order(&mut self) -> Result<()> {
        while !(self.text() == "," && self.second().1 == "{") {
            self.eat(",");
            self.verbatim(&[","])?;
        }
        self.then(|reader| reader.within("{", |reader| reader.verbatim(&["}"]), "}")).map(drop)
    }

    fn item(&mut self) -> Result<Item> {
        Ok(match (self.token, self.text()) {
            (Token::Global, _) => self.global()?,
            (Token::Local, _) => {
                Item::Type(self.name(Token::Local)?, self.assigned(|r| r.expect("type").and_then(|()| r.ty()))?)
            }
            (Token::Comdat, _) => {
                let name = self.name(Token::Comdat)?;
                self.assigned(|reader| reader.expect("comdat"))?;
                Item::Comdat(name, self.token_of(Token::Word, "a selection kind")?.into())
            }
            (Token::Node, _) => {
                let number = self.numbered(Token::Node)?;
                let is_distinct = self.assigned(|reader| Ok(reader.eat("distinct")))?;
                Item::Metadata { number, is_distinct, node: self.metadata()? }
            }
            (Token::MetadataName, _) => {
                let name = self.take()[1..].into();
                self.assigned(|reader| reader.expect("!").and_then(|()| reader.expect("{")))?;
                Item::NamedMetadata(name, self.list("}", Self::metadata)?)
            }
            (_, "define" | "declare") => Item::Function(self.function()?),
            _ if self.eat("attributes") => {
                let number = self.numbered(Token::Group)?;
                Item::Attributes(number, self.assigned(|reader| reader.within("{", Self::attributes, "}"))?)
            }
            _ if self.eat("source_filename") => Item::SourceFilename(self.assigned(Self::bytes)?),
            _ if self.eat("module") => Item::Asm(self.expect("asm").and_then(|()| self.bytes())?),
            _ => return self.expected("a function, a global, a type, attributes or metadata"),
        })
    }

    fn global(&mut self) -> Result<Item> {
        let (line, name) = (self.line, self.name(Token::Global)?);
        self.expect("=")?;
        let linkage = self.optional(Linkage::named);
        let qualifiers = self.attributes_while(|word| word != "addrspace")?;
        let space = self.address_space()?.unwrap_or(0);
        let is_externally_initialized = self.eat("externally_initialized");
        let is_kind = |word: &str| matches!(word, "global" | "constant" | "alias" | "ifunc");
        let kind = self.required("`global`, `constant` or `alias`", |word| is_kind(word).then_some(word))?;
        let ty = self.ty()?;
        if let "alias" | "ifunc" = kind {
            let target = self.then(Self::alias_target)?;
            let (properties, _) = self.properties()?;
            let is_ifunc = kind == "ifunc";
            return Ok(Item::Alias(Alias { name, linkage, qualifiers, is_ifunc, ty, target, properties, line }));
        }
        let is_declared = matches!(linkage, Some(Linkage::External | Linkage::ExternWeak));
        let initialiser = (!is_declared).then(|| self.operand_of(&ty)).transpose()?.map(|operand| operand.value);
        let (properties, metadata) = self.properties()?;
        Ok(Item::Global(Global {
            name,
            linkage,
            qualifiers,
            space,
            is_externally_initialized,
            is_constant: kind == "constant",
            ty,
            initialiser,
            properties,
            metadata,
            attributes: self.attributes()?,
            line,
        }))
    }

    /// An expression stands there without its type.
    fn alias_target(&mut self) -> Result<Operand> {
        if !matches!(self.text(), "getelementptr" | "bitcast" | "addrspacecast" | "inttoptr") {
            return self.operand();
        }
        let op = self.expression()?;
        let ty = match &op {
            crate::Op::Cast { to, .. } => to.clone(),
            other => other.operands().first().map_or(Type::Pointer(0), |base| base.ty.clone()),
        };
        Ok(Operand::new(ty, Value::Expression(op.into())))
    }

    fn properties(&mut self) -> Result<(Attributes, Attachments)> {
        let (mut properties, mut metadata) = (Attributes::default(), Vec::new());
        while self.eat(",") {
            match self.token {
                Token::MetadataName => metadata.push(self.attachment()?),
                _ => properties.0.push(self.attribute()?),
            }
        }
        Ok((properties, metadata))
    }

    fn attachments(&mut self) -> Result<Attachments> {
        std::iter::from_fn(|| (self.token == Token::MetadataName).then(|| self.attachment())).collect()
    }

    fn function(&mut self) -> Result<Function> {
        let (line, is_defined) = (self.line, self.take() == "define");
        let mut metadata = self.attachments()?;
        let linkage = self.optional(Linkage::named);
        let qualifiers = self.attributes_while(|word| QUALIFIERS.contains(&word))?;
        let (convention, result_attributes) = (self.convention()?, self.attributes()?);
        let (result, name) = (self.ty()?, self.name(Token::Global)?);
        let mut counter = Counter::default();
        self.expect("(")?;
        let params = self.list(")", |reader| {
            if reader.eat("...") {
                return Ok(None);
            }
            let (ty, attributes) = (reader.ty()?, reader.attributes()?);
            let written = (reader.token == Token::Local).then(|| reader.name(Token::Local)).transpose()?;
            Ok(Some(Param { name: counter.name(written), ty, attributes }))
        })?;
        let attributes = self.attributes()?;
        let mut blocks = Vec::new();
        if is_defined {
            metadata.extend(self.attachments()?);
            self.expect("{")?;
            while blocks.is_empty() || !self.eat("}") {
                match self.text() {
                    "uselistorder" => self.use_list_order()?,
                    _ => blocks.push(self.block(&mut counter)?),
                }
            }
        }
        Ok(Function {
            name,
            linkage,
            qualifiers,
            convention,
            result_attributes,
            result,
            is_variadic: params.last() == Some(&None),
            params: params.into_iter().flatten().collect(),
            attributes,
            metadata,
            blocks,
            line,
        })
    }

    fn block(&mut self, counter: &mut Counter) -> Result<Block> {
        let label = (self.token == Token::Label).then(|| self.take());
        let name = counter.name(label.map(|label| Name::spelt(&label[..label.len() - 1])));
        let mut instructions = Vec::new();
        loop {
            let mut instruction = self.instruction()?;
            if instruction.op.has_result() {
                instruction.result = Some(counter.name(instruction.result.take()));
            }
            let is_last = instruction.op.is_terminator();
            instructions.push(instruction);
            if is_last {
                return Ok(Block { name, instructions });
            }
        }
    }
}
