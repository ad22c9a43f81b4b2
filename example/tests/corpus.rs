fn main() -> std::process::ExitCode {
    wavecheck::Corpus::new("tests/corpus").substitute("%targets", "gfx906,gfx1100").feature("example").run()
}
