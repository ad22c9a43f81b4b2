//! The corpus, with one named test for each file.

fn main() -> std::process::ExitCode {
    wavecheck::Corpus::new("corpus").run()
}
