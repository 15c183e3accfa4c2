//! Stands in for libfuzzer-sys: `fuzz_target!` makes a program that runs the files it is given.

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
pub fn replay(target: fn(&[u8])) -> i32 {
    for path in std::env::args_os().skip(1).filter(|arg| !arg.to_string_lossy().starts_with('-')) {
        let Ok(data) = std::fs::read(&path) else {
            eprintln!("cannot read {path:?}");
            return 2;
        };
        if std::panic::catch_unwind(|| target(&data)).is_err() {
            return 101; // as a panic in main
        }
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

            #[export_name = "main"]
            extern "C" fn start(_: i32, _: *const *const u8) -> i32 {
                $init;
                $crate::replay(|data| { let _ = fuzz_target(data); })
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
