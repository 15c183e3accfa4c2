//! Stands in for libfuzzer-sys: `fuzz_target!` defines the functions that libFuzzer, or the replay driver, calls.
#![allow(unknown_lints, unexpected_cfgs)]

/// What a target may return. A replay has no use for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Corpus {
    Keep,
    Reject,
}

impl From<()> for Corpus {
    fn from(_: ()) -> Self {
        Corpus::Keep
    }
}

#[doc(hidden)]
pub fn initialize() {
    if cfg!(patchbench_libfuzzer) {
        // libFuzzer saves the input on this signal. Naming the frames would take longer than starting again.
        std::panic::set_hook(Box::new(|_| std::process::abort()));
    }
}

/// The bytes that an engine passes to a target.
#[doc(hidden)]
#[repr(transparent)]
pub struct Data(*const u8);

#[doc(hidden)]
pub fn run(data: Data, size: usize, target: fn(&[u8])) -> i32 {
    let data = if size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data.0, size) } };
    if std::panic::catch_unwind(|| target(data)).is_err() {
        std::process::exit(101); // as a panic in main
    }
    let _ = std::io::Write::flush(&mut std::io::stdout());
    0
}

pub fn fuzzer_mutate(_data: &mut [u8], size: usize, _max_size: usize) -> usize {
    size
}

#[macro_export]
macro_rules! fuzz_mutator {
    ($($unused:tt)*) => {};
}

#[macro_export]
macro_rules! fuzz_crossover {
    ($($unused:tt)*) => {};
}

#[macro_export]
macro_rules! fuzz_target {
    (init: $init:expr, |$data:ident $(: &[u8])?| -> $result:ty $body:block $(,)?) => {
        const _: () = {
            fn fuzz_target($data: &[u8]) -> $result $body

            #[export_name = "LLVMFuzzerInitialize"]
            extern "C" fn initialize(_: *const i32, _: *const u8) -> i32 {
                $crate::initialize();
                $init;
                0
            }

            #[export_name = "LLVMFuzzerTestOneInput"]
            extern "C" fn run(data: $crate::Data, size: usize) -> i32 {
                $crate::run(data, size, |data| { let _ = fuzz_target(data); })
            }
        };
    };
    (init: $init:expr, |$data:ident $(: &[u8])?| $body:expr $(,)?) => {
        $crate::fuzz_target!(init: $init, |$data: &[u8]| -> () { $body; });
    };
    (init: $init:expr, |$data:ident: $input:ty| -> $result:ty $body:block $(,)?) => {
        $crate::fuzz_target!(init: $init, |bytes: &[u8]| -> () {
            $crate::with_typed!(bytes, |$data: $input| -> $result $body);
        });
    };
    (init: $init:expr, |$data:ident: $input:ty| $body:expr $(,)?) => {
        $crate::fuzz_target!(init: $init, |$data: $input| -> () { $body; });
    };
    (|$($closure:tt)*) => {
        $crate::fuzz_target!(init: (), |$($closure)*);
    };
}
