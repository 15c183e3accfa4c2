// A target as cargo-fuzz has them, in the 2015 edition. The macro stands in for that of libfuzzer-sys.
extern crate shelf as library;

macro_rules! fuzz_target {
    (|$data:ident: &[u8]| $body:expr) => {
        fn run($data: &[u8]) { $body }
        fn main() { run(&std::fs::read(std::env::args().nth(1).unwrap()).unwrap()) }
    };
}

macro_rules! parse_again { ($text:expr) => ({ let _ = library::parse(&$text); }); }

fuzz_target! { |data: &[u8]| {
    if let Ok(text) = std::str::from_utf8(data) {
        let _ = library::parse(text);
        parse_again!(text.to_uppercase());
    }
}}
