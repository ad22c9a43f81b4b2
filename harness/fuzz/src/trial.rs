//! Compiling kernels, many to a compiler run, and comparing what they compute with the reference.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use wavecheck_llvm_ir::Module;
use wavecheck_plan::{Plan, Syntax};
use wavecheck_session::{Built, Error, Kind, Reference, Settings, Values, Variant};
use wavecheck_toolchain::{self as toolchain, Build, Compiled, Job, Language, Latitude, Source, Target};
use wavecheck_triage::Culprit;

use crate::emit::{self, Dialect, Text};
use crate::intrinsics::{is_available, is_special};
use crate::opcodes::Forms;
use crate::reduce::stand_in;
use crate::tree::{Input, Kernel, Node};
use crate::{cause, graphics, opcodes};

/// A kernel that is ready to compile.
pub struct Case {
    pub kernel: Kernel,
    pub text: Text,
    plan: Plan,
    /// What the reference allows in each buffer. Without it, only compiling is tried.
    expected: Option<Result<Vec<Values>, String>>,
}

/// Why a kernel did not pass.
#[derive(Clone, Debug)]
pub struct Symptom {
    /// It is `None` when nothing can be said of the compiler.
    pub kind: Option<Kind>,
    /// For a crash or a hazard, or with no kind, it has nothing that differs from one kernel to the next.
    pub message: String,
    /// The module that was compiled.
    pub module: Arc<Module>,
}

impl Symptom {
    pub fn is_crash(&self) -> bool {
        self.kind == Some(Kind::CompilerCrash)
    }

    /// A hazard's message is its rule. It depends on how registers were allocated, and not on the operations.
    pub fn names_its_cause(&self) -> bool {
        self.is_crash() || self.kind == Some(Kind::Hazard)
    }

    /// That name. How long a hazard lasts differs from one instruction to the next.
    pub fn name(&self) -> String {
        self.message.split(": they need").next().unwrap_or_default().into()
    }

    pub fn is_like(&self, other: &Symptom) -> bool {
        self.kind == other.kind && (!self.names_its_cause() || self.message == other.message)
    }
}

impl Case {
    pub fn new(kernel: Kernel, name: String, dialect: Dialect) -> Case {
        let text = Text::new(&kernel, name, dialect);
        let plan = Plan::parse(&text.plan, Path::new(FILE), Syntax::Llvm).ok().flatten();
        Case { kernel, text, plan: plan.expect("the generator writes only good plans"), expected: None }
    }

    /// Cases that can share a module.
    pub fn pack(kernels: impl IntoIterator<Item = Kernel>, dialect: Dialect) -> Vec<Case> {
        kernels
            .into_iter()
            .enumerate()
            .map(|(nth, kernel)| Case::new(kernel, format!("kernel{nth}"), dialect))
            .collect()
    }

    pub fn source(&self) -> String {
        self.functions().map_or_else(|| with_plan(&self.text.plan, &emit::module([&self.text])), |it| it.to_string())
    }

    /// All that is left of it, if its functions have a convention of graphics.
    fn functions(&self) -> Option<Module> {
        Some(graphics::without_kernel(&emit::module([&self.text]), self.text.outermost.as_ref()?))
    }
}

/// The text of a reproducer.
pub fn with_plan(plan: &str, module: &Module) -> String {
    format!("{plan}\n{}", module.to_string().trim_start())
}

fn source_of(module: &Module) -> Source {
    Source { path: FILE.into(), language: Language::LlvmText, text: module.to_string() }
}

/// What a reproducer is called.
pub const FILE: &str = "kernel.ll";

/// One build, and how its kernels are run.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub build: &'a Build,
    pub settings: &'a Settings,
    /// The first fault of wavecheck's own or of the machine's. No result counts once there is one.
    pub fault: &'a OnceLock<Error>,
    /// Where to note the opcodes of what is compiled.
    pub opcodes: Option<&'a Mutex<Forms>>,
}

impl Trial<'_> {
    pub fn dialect(&self) -> Dialect {
        Dialect::of(self.build)
    }

    /// A kernel without what the build lacks.
    pub fn suit(&self, kernel: &Kernel) -> Kernel {
        let input = |position: usize, node: &Node| {
            (!is_available(node, self.build)).then(|| match node.is_statement() {
                true => Node::sequence([]),
                false => stand_in(node, 700 + position % 200, Input::Divergent),
            })
        };
        let body = kernel.body.rewrite(input);
        match self.build.target {
            Target::Amdgpu(_) => Kernel { body, ..*kernel },
            Target::Vulkan => Kernel::plain(body, kernel.inputs),
            _ => Kernel { registers: kernel.registers, ..Kernel::plain(body, kernel.inputs) },
        }
    }

    /// Learns what the kernels should compute. That is the same for every build, unless a kernel [`is_special`].
    pub fn consult_reference(&self, cases: &mut [Case]) {
        let settings = Settings { max_steps: self.settings.max_steps.map(|steps| steps * 64), ..self.settings.clone() };
        let trial = Trial { settings: &settings, ..*self };
        for case in cases.iter_mut().filter(|case| case.text.outermost.is_none()) {
            let module = emit::module([&case.text]);
            let reference = match case.text.dialect == Dialect::Shader || case.kernel.body.walk().any(is_special) {
                true => Reference::of(&source_of(&module), self.build).map(|reference| reference.asked(true)),
                false => Ok(Reference::for_amdgpu(module, FILE.into())),
            };
            let variant = reference.map(|it| Variant::new(FILE.into(), Box::new(it))).map_err(|it| self.trouble(&it));
            let result = variant.and_then(|variant| trial.run(&variant, &case.plan));
            case.expected = Some(result.map_err(|(_, message)| format!("reference: {message}")));
        }
    }

    /// What is wrong with each case, if anything is.
    pub fn test(&self, cases: &[&Case]) -> Vec<Option<Symptom>> {
        let compare = |variant: &Variant, case: &Case| {
            let Some(expected) = &case.expected else { return Ok(()) };
            let expected = expected.as_ref().map_err(|why| (None, why.clone()))?;
            let found = self.run(variant, &case.plan)?;
            for (buffer, (found, expected)) in case.plan.buffers.iter().zip(found.iter().zip(expected)) {
                if let Some(index) = expected.first_forbidden(found, None) {
                    let (name, found, expected) = (&buffer.name, found.show(index), expected.show(index));
                    return Err((
                        Some(Kind::Mismatch),
                        format!("{name}[{index}] is {found}, and should be {expected}"),
                    ));
                }
            }
            Ok(())
        };
        let kernels = Vec::from_iter(cases.iter().copied().filter(|case| case.text.outermost.is_none()));
        let mut launched = self.each(&kernels, &compare).into_iter().map(Result::err);
        cases.iter().map(|case| case.functions().map_or_else(|| launched.next()?, |it| self.call(it))).collect()
    }

    fn call(&self, module: Module) -> Option<Symptom> {
        let outcome = graphics::judge(&source_of(&module), &module, self.build, self.settings);
        let (kind, message) = outcome.unwrap_or_else(|error| Some(self.trouble(&error)))?;
        Some(Symptom { kind, message, module: module.into() })
    }

    /// The pass that a kernel's failure points to, and what tells this bug from the others in it.
    pub fn blame(&self, kernel: &Kernel) -> Option<Culprit> {
        let case = Case::new(kernel.clone(), "kernel".into(), self.dialect());
        let text = case.text.outermost.is_none().then(|| case.source())?;
        let source = Source { path: FILE.into(), language: Language::LlvmText, text };
        let blamed = wavecheck_triage::culprit(&source, &case.plan, self.build, self.settings);
        blamed.map_err(|error| self.trouble(&error)).ok().flatten()
    }

    pub fn test_alone(&self, case: &Case) -> Option<Symptom> {
        self.test(&[case]).remove(0)
    }

    /// Linking an object takes as long as compiling several kernels, and changes none of their code, so it is left out.
    fn compile(&self, source: &Source) -> Result<Built, Error> {
        if matches!(self.build.target, Target::Host | Target::Vulkan) || self.build.options.passes.is_some() {
            return Built::compile(source, self.build);
        }
        let job = Job::new(self.build)?;
        // The generator writes AMDGPU's dialect, which needs no rewriting for it.
        let ir = if self.build.target.is_spirv() {
            job.source_to_ir(source, &[])?.path
        } else {
            job.write("ll", &source.text)?
        };
        let bytes = job.codegen(&ir, &[])?.bytes()?;
        Ok(Built::Binary(Compiled { bytes, latitude: Latitude::default(), stderr: String::new() }))
    }

    fn note_opcodes(&self, built: &Built) {
        if let (Some(seen), Target::Amdgpu(gpu), Built::Binary(compiled)) = (self.opcodes, &self.build.target, built) {
            seen.lock().unwrap_or_else(PoisonError::into_inner).extend(opcodes::used(&gpu.processor, &compiled.bytes));
        }
    }

    fn trouble(&self, error: &Error) -> Trouble {
        if error.is_internal() && !toolchain::process::is_interrupted() {
            self.fault.get_or_init(|| error.clone().within(self.build));
        }
        match error.crash() {
            Some(crash) => (Some(Kind::CompilerCrash), cause::crash(crash)),
            None => (None, cause::refusal(&error.to_string())),
        }
    }

    /// The buffers after a plan's launches.
    fn run(&self, variant: &Variant, plan: &Plan) -> Result<Vec<Values>, Trouble> {
        let refused = |error: Error| self.trouble(&error);
        let mut executor = variant.executable.start(plan, self.settings).map_err(refused)?;
        for launch in plan.launches() {
            let outcome = executor.launch(launch).map_err(refused)?;
            if let Some(finding) = outcome.findings.into_iter().next() {
                return Err((Some(finding.kind), finding.message));
            }
            outcome.unsupported.map_or(Ok(()), |reached| Err((None, cause::refusal(&reached.what))))?;
        }
        Ok(Values::of(&*executor, plan))
    }

    /// Compiles cases together, and does `work` for each. A pack that does not compile is split.
    fn each(
        &self,
        cases: &[&Case],
        work: &impl Fn(&Variant, &Case) -> Result<(), Trouble>,
    ) -> Vec<Result<(), Symptom>> {
        if cases.is_empty() || cases.len() > 1 && self.dialect() == Dialect::Shader {
            return cases.chunks(1).flat_map(|alone| self.each(alone, work)).collect();
        }
        let module = Arc::new(emit::module(cases.iter().map(|case| &case.text)));
        let symptom = |(kind, message): Trouble| Symptom { kind, message, module: module.clone() };
        let built = self.compile(&source_of(&module)).inspect(|built| self.note_opcodes(built));
        let error = match built.and_then(|built| built.load(FILE.into(), self.settings)) {
            Ok(variant) => return cases.iter().map(|case| work(&variant, case).map_err(symptom)).collect(),
            Err(error) => error,
        };
        let (trouble, said) = (self.trouble(&error), error.crash().map_or(error.to_string(), |it| it.stderr.clone()));
        if cases.len() == 1 || toolchain::process::is_interrupted() || self.fault.get().is_some() {
            return cases.iter().map(|_| Err(symptom(trouble.clone()))).collect();
        }
        let named = cause::kernel_named(&said).and_then(|name| cases.iter().position(|case| case.text.name == name));
        let (start, end) = named.map_or((cases.len() / 2, cases.len() / 2), |index| (index, index + 1));
        let parts = [&cases[..start], &cases[start..end], &cases[end..]];
        let mut results: Vec<_> = parts.into_iter().flat_map(|part| self.each(part, work)).collect();
        // A crash that no part repeats needs several kernels, and is still a crash.
        if trouble.0.is_some() && !results.iter().any(|result| result.as_ref().is_err_and(Symptom::is_crash)) {
            results[start] = Err(symptom(trouble));
        }
        results
    }
}

/// The kind and the message of a [`Symptom`].
type Trouble = (Option<Kind>, String);
