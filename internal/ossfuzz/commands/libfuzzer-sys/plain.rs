
#[doc(hidden)]
#[macro_export]
macro_rules! with_typed {
    ($($unused:tt)*) => {
        compile_error!("this target needs the crate arbitrary: run cargo fetch, or install librust-arbitrary-dev")
    };
}
