//! A program that stays loaded, and whose kernels run on the caller's own memory.

use wavecheck_device::{self as device, Device, Loan};
use wavecheck_ir::RemarkKind;
use wavecheck_plan::{Fill, Launch, Plan};

use crate::emulated::{self, Emulated};
use crate::{
    Binary, Checks, Coverage, Error, Executable, Finding, KernelFacts, Kind, Reached, Report, Settings, inspect,
};

pub struct Resident {
    name: String,
    emulated: Emulated,
    /// It keeps the compiled code, and the program's variables.
    device: Device,
    settings: Settings,
}

impl Resident {
    pub fn load(binaries: Vec<Binary>, settings: &Settings) -> Result<Resident, Error> {
        let (name, emulated) = (emulated::name_of(&binaries), Emulated::new(binaries, settings)?);
        let device = Device::new(emulated.program.clone(), emulated::device_options(settings))?;
        Ok(Resident { name, emulated, device, settings: settings.clone() })
    }

    pub fn target(&self) -> &str {
        &self.emulated.program.info().target
    }

    pub fn kernels(&self) -> Vec<KernelFacts> {
        self.emulated.kernels().iter().map(inspect::facts).collect()
    }

    /// Runs a plan's one launch, with a loan for each of its buffers. Also gives how many steps that took.
    pub fn launch(&mut self, plan: &Plan, loans: &mut [Loan]) -> Result<(Report, u64), Error> {
        let launch = plan.launches().next().expect("the caller makes a plan of one launch");
        // The check runs on copies, whose addresses it cannot choose.
        let undefined = self.settings.checks.undefined && loans.iter().all(|loan| !loan.is_pinned);
        let copy = undefined.then(|| filled(plan, loans));
        let program = &*self.emulated.program;
        let ran = self.device.with_loans(loans, |device| {
            let (buffers, addresses): (Vec<_>, Vec<_>) = device.buffers().into_iter().unzip();
            Ok::<_, Error>(device.launch(&emulated::bound(program, plan, launch, &buffers, &addresses)?)?)
        })??;

        let mut findings: Vec<Finding> = ran.findings.iter().map(|found| emulated::finding(plan, found)).collect();
        if let Some(copy) = copy.filter(|_| ran.completed) {
            findings.extend(self.undefined_value(&copy, launch)?);
        }
        for finding in &mut findings {
            (finding.variants, finding.kernel) = (vec![self.name.clone()], Some(launch.kernel.clone()));
        }
        let approximated = ran.remarks.into_iter().filter(|remark| remark.kind == RemarkKind::Approximated);
        let coverage = Coverage {
            variants: vec![self.name.clone()],
            launches: 1,
            checks: Checks { undefined, ..self.settings.checks }.names(),
            approximated: approximated.map(|remark| remark.subject).collect(),
            ..Coverage::default()
        };
        let reached =
            |device::Unsupported { what, actor }| Reached::new(what, launch, actor.map(|it| it.location.into()));
        let mut report = Report {
            findings,
            error: ran.unsupported.map(reached).map(Error::from),
            warnings: self.emulated.warnings().into(),
            output: String::from_utf8_lossy(&ran.output).into(),
            coverage: Some(coverage),
            ..Report::default()
        };
        report.excuse_hazards(self.settings.checks);
        Ok((report, ran.steps))
    }

    fn undefined_value(&self, plan: &Plan, launch: &Launch) -> Result<Option<Finding>, Error> {
        let settings = Settings { checks: Checks { undefined: true, ..Checks::NONE }, ..self.settings.clone() };
        let outcome = self.emulated.start(plan, &settings)?.launch(launch)?;
        Ok(outcome.findings.into_iter().find(|finding| finding.kind == Kind::UndefinedValue))
    }
}

/// The plan, with what the loans hold now in its buffers.
fn filled(plan: &Plan, loans: &[Loan]) -> Plan {
    let mut plan = plan.clone();
    for (buffer, loan) in std::iter::zip(&mut plan.buffers, loans) {
        buffer.fill = Fill::File { path: Default::default(), bytes: loan.memory.bytes().into() };
    }
    plan
}
