//! Writing the body of a function in LLVM IR, an instruction at a time.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

#[derive(Default)]
pub struct Body {
    pub text: String,
    /// What the body needs declared, by name.
    pub declarations: BTreeMap<String, String>,
    values: u32,
}

/// An operand, which prints with its type.
#[derive(Clone)]
pub struct Value {
    pub ty: String,
    pub name: String,
}

impl Value {
    pub fn new(ty: impl Into<String>, name: impl ToString) -> Value {
        Value { ty: ty.into(), name: name.to_string() }
    }

    pub fn void() -> Value {
        Value::new("void", "")
    }

    /// A constant of the same type.
    pub fn constant(&self, literal: impl ToString) -> Value {
        Value::new(&self.ty, literal)
    }

    /// The width of an integer.
    pub fn bits(&self) -> Option<u32> {
        self.ty.strip_prefix('i')?.parse().ok()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

pub fn list(values: &[Value]) -> String {
    values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
}

/// The length and the element type of a vector type.
pub fn vector(ty: &str) -> Option<(usize, &str)> {
    let (length, element) = ty.strip_prefix('<')?.strip_suffix('>')?.split_once(" x ")?;
    Some((length.trim().parse().ok()?, element.trim()))
}

impl Body {
    pub fn emit(&mut self, ty: &str, instruction: String) -> Value {
        if ty == "void" {
            let _ = writeln!(self.text, "  {instruction}");
            return Value::void();
        }
        self.values += 1;
        let value = Value::new(ty, format!("%t{}", self.values));
        let _ = writeln!(self.text, "  {} = {instruction}", value.name);
        value
    }

    pub fn binary(&mut self, op: &str, a: &Value, b: &Value) -> Value {
        self.emit(&a.ty, format!("{op} {a}, {}", b.name))
    }

    /// `test` is `icmp` or `fcmp`, with a predicate.
    pub fn compare(&mut self, test: &str, a: &Value, b: &Value) -> Value {
        self.emit("i1", format!("{test} {a}, {}", b.name))
    }

    pub fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Value {
        self.emit(&a.ty, format!("select {condition}, {a}, {b}"))
    }

    pub fn cast(&mut self, op: &str, value: &Value, ty: &str) -> Value {
        if value.ty == ty { value.clone() } else { self.emit(ty, format!("{op} {value} to {ty}")) }
    }

    /// Widens an integer with `extend`, or cuts it.
    pub fn resize(&mut self, extend: &str, value: &Value, ty: &str) -> Value {
        self.cast(if value.bits() > Value::new(ty, "").bits() { "trunc" } else { extend }, value, ty)
    }

    pub fn load(&mut self, ty: &str, address: &Value) -> Value {
        self.emit(ty, format!("load {ty}, {address}, align 1"))
    }

    pub fn store(&mut self, value: &Value, address: &Value) -> Value {
        self.emit("void", format!("store {value}, {address}, align 1"))
    }

    pub fn call(&mut self, name: &str, result: &str, arguments: &[Value]) -> Value {
        let types: Vec<&str> = arguments.iter().map(|argument| argument.ty.as_str()).collect();
        let declaration = || format!("declare {result} @{name}({})", types.join(", "));
        self.declarations.entry(format!("@{name}")).or_insert_with(declaration);
        self.emit(result, format!("call {result} @{name}({})", list(arguments)))
    }

    /// Calls an intrinsic that is overloaded on the scalar type of its first argument and its result.
    pub fn intrinsic(&mut self, name: &str, arguments: &[Value]) -> Value {
        let ty = &arguments[0].ty;
        self.call(&format!("llvm.{name}.{}", suffix(ty)), ty, arguments)
    }

    /// The address of a variable that is defined elsewhere.
    pub fn external(&mut self, name: &str) -> Value {
        self.declarations.insert(format!("@{name}"), format!("@{name} = external global i8"));
        Value::new("ptr", format!("@{name}"))
    }

    /// Applies `each` to the elements of vector arguments in turn. It gets scalar arguments as they are.
    pub fn elementwise(
        &mut self,
        result: &str,
        arguments: &[Value],
        mut each: impl FnMut(&mut Body, &str, &[Value]) -> Option<Value>,
    ) -> Option<Value> {
        let Some((length, element)) = vector(result) else { return each(self, result, arguments) };
        let mut whole = Value::new(result, "undef");
        for index in 0..length {
            let scalars: Vec<Value> = arguments.iter().map(|argument| self.element(argument, index)).collect();
            let value = each(self, element, &scalars).filter(|value| value.ty == element)?;
            whole = self.emit(result, format!("insertelement {whole}, {value}, i32 {index}"));
        }
        Some(whole)
    }

    /// An element of a vector, or a scalar itself.
    pub fn element(&mut self, value: &Value, index: usize) -> Value {
        match vector(&value.ty) {
            Some((_, element)) => self.emit(element, format!("extractelement {value}, i32 {index}")),
            None => value.clone(),
        }
    }
}

/// How an intrinsic's name spells a scalar type.
pub fn suffix(ty: &str) -> &str {
    match ty {
        "half" => "f16",
        "float" => "f32",
        "double" => "f64",
        other => other,
    }
}
