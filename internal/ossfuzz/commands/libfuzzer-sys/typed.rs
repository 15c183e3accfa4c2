
pub use arbitrary;

#[doc(hidden)]
#[macro_export]
macro_rules! with_typed {
    ($bytes:ident, |$data:ident: $input:ty| -> $result:ty $body:block) => {
        use $crate::arbitrary::{Arbitrary, Unstructured};
        fn typed_target($data: $input) -> $result $body
        if $bytes.len() >= <$input as Arbitrary>::size_hint(0).0 {
            if let Ok(input) = <$input as Arbitrary>::arbitrary_take_rest(Unstructured::new($bytes)) {
                let _ = typed_target(input);
            }
        }
    };
}
