//! Modules, functions and globals.

use crate::name::unquote;
use crate::{Attachments, Attribute, Attributes, FunctionType, Instruction, Metadata, Name, Operand, Type, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub triple: Option<String>,
    pub data_layout: Option<String>,
    /// In the order of the text.
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Function(Function),
    Global(Global),
    Alias(Alias),
    Type(Name, Type),
    Attributes(u32, Attributes),
    Metadata {
        number: u32,
        is_distinct: bool,
        node: Metadata,
    },
    NamedMetadata(String, Vec<Metadata>),
    /// With its selection kind, such as `any`.
    Comdat(Name, String),
    SourceFilename(Vec<u8>),
    Asm(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: Name,
    pub linkage: Option<Linkage>,
    /// Such as `dso_local` and `hidden`.
    pub qualifiers: Attributes,
    /// Such as `amdgpu_kernel` or `cc 10`.
    pub convention: Option<String>,
    pub result_attributes: Attributes,
    pub result: Type,
    pub params: Vec<Param>,
    pub is_variadic: bool,
    /// All that follows the parameters, with `addrspace`, `section`, `comdat` and `align`.
    pub attributes: Attributes,
    pub metadata: Attachments,
    /// A declaration has none.
    pub blocks: Vec<Block>,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub name: Name,
    pub ty: Type,
    pub attributes: Attributes,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub name: Name,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    pub name: Name,
    pub linkage: Option<Linkage>,
    /// Such as `dso_local` and `unnamed_addr`.
    pub qualifiers: Attributes,
    pub space: u32,
    pub is_externally_initialized: bool,
    pub is_constant: bool,
    pub ty: Type,
    pub initialiser: Option<Value>,
    /// What follows commas, such as `align` and `section`.
    pub properties: Attributes,
    pub metadata: Attachments,
    pub attributes: Attributes,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alias {
    pub name: Name,
    pub linkage: Option<Linkage>,
    pub qualifiers: Attributes,
    pub is_ifunc: bool,
    pub ty: Type,
    pub target: Operand,
    pub properties: Attributes,
    pub line: u32,
}

keywords!(Linkage {
    Private "private", Internal "internal", AvailableExternally "available_externally", LinkOnce "linkonce",
    Weak "weak", Common "common", Appending "appending", ExternWeak "extern_weak", LinkOnceOdr "linkonce_odr",
    WeakOdr "weak_odr", External "external",
});

impl Linkage {
    /// Whether other modules cannot name it.
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Private | Linkage::Internal)
    }
}

impl Function {
    /// A declaration, with numbered parameters.
    pub fn new(name: impl Into<Name>, result: Type, params: impl IntoIterator<Item = Type>) -> Function {
        let param = |(number, ty)| Param { name: Name::numbered(number), ty, attributes: Attributes::default() };
        Function {
            name: name.into(),
            linkage: None,
            qualifiers: Attributes::default(),
            convention: None,
            result_attributes: Attributes::default(),
            result,
            params: (0..).zip(params).map(param).collect(),
            is_variadic: false,
            attributes: Attributes::default(),
            metadata: Vec::new(),
            blocks: Vec::new(),
            line: 0,
        }
    }

    pub fn is_defined(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn is_kernel(&self) -> bool {
        matches!(self.convention.as_deref(), Some("amdgpu_kernel" | "spir_kernel"))
    }

    pub fn ty(&self) -> FunctionType {
        let params = self.params.iter().map(|param| param.ty.clone()).collect();
        FunctionType { result: self.result.clone(), params, is_variadic: self.is_variadic }
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    pub fn instructions_mut(&mut self) -> impl Iterator<Item = &mut Instruction> {
        self.blocks.iter_mut().flat_map(|block| &mut block.instructions)
    }

    pub fn attachment(&self, kind: &str) -> Option<&Metadata> {
        self.metadata.iter().find(|(name, _)| name == kind).map(|(_, node)| node)
    }

    /// Drops the body, and whatever only a definition may have.
    pub fn make_declaration(&mut self) {
        self.blocks.clear();
        self.metadata.clear();
        self.linkage = None;
        for word in ["comdat", "personality", "prefix", "prologue"] {
            self.attributes.remove(word);
        }
    }
}

impl Global {
    /// A variable of this module, or with no initialiser one of another's.
    pub fn new(name: impl Into<Name>, space: u32, ty: Type, initialiser: Option<Value>) -> Global {
        Global {
            name: name.into(),
            linkage: None,
            qualifiers: Attributes::default(),
            space,
            is_externally_initialized: false,
            is_constant: false,
            ty,
            initialiser,
            properties: Attributes::default(),
            metadata: Vec::new(),
            attributes: Attributes::default(),
            line: 0,
        }
    }
}

impl Item {
    /// The name of a function, a global or an alias.
    pub fn symbol(&self) -> Option<&Name> {
        match self {
            Item::Function(Function { name, .. }) | Item::Global(Global { name, .. }) => Some(name),
            Item::Alias(alias) => Some(&alias.name),
            _ => None,
        }
    }
}

impl Module {
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.items.iter().filter_map(|item| if let Item::Function(function) = item { Some(function) } else { None })
    }

    pub fn functions_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.items.iter_mut().filter_map(|item| if let Item::Function(function) = item { Some(function) } else { None })
    }

    pub fn globals(&self) -> impl Iterator<Item = &Global> {
        self.items.iter().filter_map(|item| if let Item::Global(global) = item { Some(global) } else { None })
    }

    pub fn globals_mut(&mut self) -> impl Iterator<Item = &mut Global> {
        self.items.iter_mut().filter_map(|item| if let Item::Global(global) = item { Some(global) } else { None })
    }

    pub fn function(&self, name: &Name) -> Option<&Function> {
        self.functions().find(|function| function.name == *name)
    }

    /// Attributes, with each group's members in its place.
    pub fn expanded(&self, attributes: &Attributes) -> Attributes {
        let mut all = Vec::new();
        for attribute in &attributes.0 {
            let Attribute::Group(wanted) = attribute else {
                all.push(attribute.clone());
                continue;
            };
            for item in &self.items {
                if let Item::Attributes(number, members) = item
                    && number == wanted
                {
                    all.extend_from_slice(&members.0);
                }
            }
        }
        Attributes(all)
    }

    /// The node that `!7` stands for, or any other metadata itself.
    pub fn metadata<'a>(&'a self, metadata: &'a Metadata) -> Option<&'a Metadata> {
        let Metadata::Node(wanted) = metadata else { return Some(metadata) };
        self.node(*wanted)
    }

    fn node(&self, wanted: u32) -> Option<&Metadata> {
        let node = |item| match item {
            &Item::Metadata { number, ref node, .. } => Some((number, node)),
            _ => None,
        };
        // LLVM prints nodes last and in order, so the place of one is known from the number of the last.
        let last = self.items.last().and_then(node).map(|(number, _)| number);
        let guess = last.and_then(|last| self.items.iter().rev().nth(last.checked_sub(wanted)? as usize));
        guess
            .into_iter()
            .chain(&self.items)
            .filter_map(node)
            .find(|(number, _)| *number == wanted)
            .map(|(_, node)| node)
    }

    /// The members of a tuple. Anything else has none.
    pub fn tuple<'a>(&'a self, metadata: &'a Metadata) -> &'a [Metadata] {
        match self.metadata(metadata) {
            Some(Metadata::Tuple(members)) => members,
            _ => &[],
        }
    }

    /// The nodes of named metadata, such as `llvm.module.flags`.
    pub fn named_metadata<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = &'a Metadata> {
        self.items.iter().flat_map(move |item| match item {
            Item::NamedMetadata(name, nodes) if name == wanted => nodes.as_slice(),
            _ => &[],
        })
    }

    /// The value of a module flag that is an integer.
    pub fn flag(&self, name: &str) -> Option<i128> {
        self.named_metadata("llvm.module.flags").find_map(|flag| match self.tuple(flag) {
            [_, key, value] if key.string() == Some(name) => value.operand()?.integer(),
            _ => None,
        })
    }

    /// The file and line that debug information gives an instruction.
    pub fn source_line(&self, instruction: &Instruction) -> Option<(String, u32)> {
        let follow = |node: &Metadata, field| self.node(node.field(field)?.strip_prefix('!')?.parse().ok()?);
        let location = self.metadata(instruction.attachment("dbg")?)?;
        let file = follow(follow(location, "scope")?, "file")?.field("filename")?;
        let file = (file.len() > 1 && file.starts_with('"') && file.ends_with('"')).then(|| unquote(file))?;
        Some((String::from_utf8_lossy(&file).into(), location.field("line")?.parse().ok()?))
    }
}
