// The part of the observer that runs inside a Rust fuzz target. It is appended to the target's
// file, so it must suit every edition and have no unsafe code. events.go says what it writes.
//
// The macros choose what to do with a value by its type: of the methods named alike, the
// compiler takes the one that needs the fewest steps from `&&&Probe` and whose bounds hold.

#[doc(hidden)]
#[macro_export]
macro_rules! patchbench_call {
    ($name:expr, $shown:ident, $call:expr $(, [$how:ident $label:expr, $place:expr])*) => {
        match ($crate::patchbench_observe::Call::begin($name), $call) {
            (mut call, value) => {
                if call.is_recorded() {
                    #[allow(unused_imports)]
                    use $crate::patchbench_observe::probes::*;
                    $crate::patchbench_result!($shown, call, value);
                    $( (&&&Probe(Some(&$place))).$how(&mut call, $label); )*
                }
                call.end();
                value
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! patchbench_result {
    // The type within is not known yet, and to ask about it would decide it.
    (variant, $call:ident, $value:ident) => {
        (&&&Probe(Some(&$value))).unwrapped(&mut $call);
    };
    (whole, $call:ident, $value:ident) => {
        (&&&Probe(Some(&$value))).complaint(&mut $call);
        let inner = (&&&Probe(Some(&$value))).unwrapped(&mut $call);
        let inner = (&&&Probe(inner)).unwrapped(&mut $call);
        (&&&Probe(inner)).value(&mut $call, "result");
        (&&&Probe(inner)).displayed(&mut $call);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! patchbench_callback {
    ($name:expr $(, $argument:ident)*) => {
        if $crate::patchbench_observe::is_on() {
            #[allow(unused_imports)]
            use $crate::patchbench_observe::probes::*;
            $crate::patchbench_observe::called_back($name, &[$( (&&&Probe(Some(&$argument))).text() ),*]);
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! patchbench_items {
    ($name:expr, $items:expr) => {
        match ::std::iter::IntoIterator::into_iter($items) {
            items => {
                let mut call = $crate::patchbench_observe::Call::over($name, &items);
                ::std::iter::Iterator::inspect(items, move |item| {
                    if call.is_recorded() {
                        #[allow(unused_imports)]
                        use $crate::patchbench_observe::probes::*;
                        let inner = (&&&Probe(Some(item))).unwrapped(&mut call);
                        call.item((&&&Probe(inner)).text());
                    }
                })
            }
        }
    };
}

#[allow(warnings)]
mod patchbench_observe {
    use std::fmt;
    use std::fs;
    use std::io;
    use std::panic;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::sync::Mutex;
    use std::thread;

    // The observer fills these in.
    const LAYOUT: &str = "";
    const HAS_CALLBACKS: bool = false;

    const MAX_WORK: usize = 12 << 20; // bytes that one run describes
    const MAX_VALUE: usize = 4 << 20; // a longer value is masked
    const MAX_STACK: usize = 512 << 10; // and so is one too deep, or with a cycle
    const MAX_HEAD: usize = 96; // longer bytes are shown by their head, size and hash
    const BYTES_PER_WORK: usize = 4; // hashing so many costs about as much as describing one
    const MASKED: &str = "?";

    struct State {
        log: Option<fs::File>,
        pending: String,
        work: usize,
        streams: Vec<(&'static str, Summary)>,
    }

    static ON: AtomicBool = AtomicBool::new(false);
    static STATE: Mutex<State> = Mutex::new(State { log: None, pending: String::new(), work: 0, streams: Vec::new() });

    pub fn is_on() -> bool {
        ON.load(Ordering::Relaxed)
    }

    fn state() -> ::std::sync::MutexGuard<'static, State> {
        STATE.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn spend(work: usize) {
        let mut state = state();
        state.work += work;
        if state.work > MAX_WORK {
            ON.store(false, Ordering::Relaxed);
        }
    }

    fn emit(kind: &str, label: &str, text: &str) {
        if is_on() {
            let line = format!("{}\t{}\t{}\n", kind, label, text);
            state().pending.push_str(&line);
            spend(line.len());
        }
    }

    /// Lives as long as main, or the body of the fuzz target.
    pub struct Entry;

    pub fn enter() -> Entry {
        let path = ::std::env::var_os("PATCHBENCH_RECORD");
        if let Some(Ok(mut log)) = path.map(|path| fs::OpenOptions::new().append(true).create(true).open(path)) {
            let _ = io::Write::write_all(&mut log, b"start\t\t\n");
            *state() = State { log: Some(log), pending: String::new(), work: 0, streams: Vec::new() };
            ON.store(true, Ordering::Relaxed);
            emit("layout", "", LAYOUT);
            if HAS_CALLBACKS {
                emit("listening", "", "");
            }
        }
        Entry
    }

    impl Drop for Entry {
        fn drop(&mut self) {
            finish(0);
        }
    }

    /// Also goes around the argument of process::exit.
    pub fn finish(code: i32) -> i32 {
        let streams = ::std::mem::take(&mut state().streams);
        for (name, summary) in streams {
            emit("close", name, &summary.text());
        }
        let last = if ON.swap(false, Ordering::Relaxed) { "finish\t\t\n" } else { "full\t\t\nfinish\t\t\n" };
        let mut state = state();
        state.pending.push_str(last);
        if let Some(mut log) = state.log.take() {
            let _ = io::Write::write_all(&mut log, state.pending.as_bytes());
        }
        code
    }

    /// A call of the library, or a loop over what it gave.
    pub struct Call {
        recorded: bool,
        how: &'static str,
        ended: bool,
        variants: String,
        count: Option<usize>,
    }

    impl Call {
        pub fn begin(name: &str) -> Call {
            emit("begin", name, "");
            Call { recorded: is_on(), how: "", ended: false, variants: String::new(), count: None }
        }

        /// A hash map gives its items in any order.
        pub fn over<I>(name: &str, _: &I) -> Call {
            if ::std::any::type_name::<I>().contains("hash") {
                return Call { recorded: false, how: "", ended: true, variants: String::new(), count: None };
            }
            let mut call = Call::begin(name);
            call.ended = true;
            call
        }

        pub fn is_recorded(&self) -> bool {
            self.recorded && is_on()
        }

        fn found(&mut self, variant: &str, how: &'static str) {
            if !self.variants.is_empty() {
                self.variants.push(' ');
            }
            self.variants.push_str(variant);
            if self.how.is_empty() || how == "error" {
                self.how = how;
            }
        }

        pub fn item(&mut self, text: String) {
            called_back(&::std::mem::take(&mut self.variants), &[text]);
            if self.how != "error" {
                self.how = "";
            }
        }

        pub fn end(&mut self) {
            if !self.variants.is_empty() {
                emit("status", "variant", &self.variants);
            }
            self.ended = true;
        }
    }

    impl Drop for Call {
        fn drop(&mut self) {
            if self.recorded {
                // A `?` among the arguments leaves before the call is made.
                let how = if self.ended { self.how } else if thread::panicking() { "panic" } else { "skipped" };
                emit("end", how, "");
            }
        }
    }

    pub fn called_back(name: &str, arguments: &[String]) {
        if arguments.iter().any(|text| text == MASKED) {
            emit("callback", "", MASKED);
        } else {
            emit("callback", "", &format!("{}({})", name, arguments.join(", ")));
        }
    }

    struct Bounded {
        text: String,
        stack: usize,
    }

    impl fmt::Write for Bounded {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            let here = &piece as *const &str as usize;
            if self.text.len() > MAX_VALUE || self.stack.abs_diff(here) > MAX_STACK {
                return Err(fmt::Error);
            }
            self.text.push_str(piece);
            Ok(())
        }
    }

    /// Runs the library's own formatting, which may panic. Nobody hears of that.
    fn format_quietly(what: fmt::Arguments) -> Option<String> {
        if thread::panicking() || !is_on() {
            return None;
        }
        let hook = panic::take_hook();
        panic::set_hook(Box::new(|_| {}));
        let mut out = Bounded { text: String::new(), stack: &hook as *const _ as usize };
        let done = panic::catch_unwind(panic::AssertUnwindSafe(|| fmt::write(&mut out, what)));
        panic::set_hook(hook);
        if let Ok(Ok(())) = done {
            return Some(out.text);
        }
        spend(out.text.len());
        None
    }

    fn describe(value: &dyn fmt::Debug) -> String {
        match format_quietly(format_args!("{:?}", value)) {
            Some(text) if text.as_bytes().contains(&b'\n') => text.replace('\n', " "),
            Some(text) => text,
            None => MASKED.to_string(),
        }
    }

    /// Sums up bytes, whatever the pieces that they come in.
    #[derive(Default)]
    struct Summary {
        head: Vec<u8>,
        size: usize,
        hash: u64,
    }

    impl Summary {
        fn add(&mut self, data: &[u8]) {
            let room = data.len().min(MAX_HEAD - self.head.len());
            self.head.extend_from_slice(&data[..room]);
            self.size += data.len();
            let mut i = 0;
            while i < data.len() {
                self.hash = (self.hash ^ data[i] as u64).wrapping_mul(0x100000001b3); // FNV-1a
                i += 1;
            }
        }

        fn text(&self) -> String {
            if self.size == self.head.len() {
                return format!("\"{}\"", self.head.escape_ascii());
            }
            format!("\"{}\"… {} bytes #{:x}", self.head.escape_ascii(), self.size, self.hash)
        }
    }

    fn quote(data: &[u8]) -> String {
        spend(data.len() / BYTES_PER_WORK);
        let mut summary = Summary::default();
        summary.add(data);
        summary.text()
    }

    fn add_to_stream(name: &'static str, data: &[u8]) {
        if !is_on() {
            return;
        }
        if !state().streams.iter().any(|stream| stream.0 == name) {
            emit("open", name, "");
            state().streams.push((name, Summary::default()));
        }
        if let Some(stream) = state().streams.iter_mut().find(|stream| stream.0 == name) {
            stream.1.add(data);
        }
    }

    /// A writer that records what it passes on.
    #[derive(Clone, Copy, Debug)]
    pub struct Tee<W>(&'static str, W);

    pub fn tee<W>(name: &'static str, writer: W) -> Tee<W> {
        add_to_stream(name, b"");
        Tee(name, writer)
    }

    impl<W: io::Write> io::Write for Tee<W> {
        fn write(&mut self, data: &[u8]) -> io::Result<usize> {
            let n = self.1.write(data)?;
            add_to_stream(self.0, &data[..n.min(data.len())]);
            Ok(n)
        }

        fn flush(&mut self) -> io::Result<()> {
            self.1.flush()
        }

        /// io::Sink may not format at all, so that a panic in formatting would be new.
        fn write_fmt(&mut self, what: fmt::Arguments) -> io::Result<()> {
            self.1.write_fmt(what)?;
            add_to_stream(self.0, format_quietly(what).unwrap_or_default().as_bytes());
            Ok(())
        }
    }

    impl<W: fmt::Write> fmt::Write for Tee<W> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.1.write_str(text)?;
            add_to_stream(self.0, text.as_bytes());
            Ok(())
        }
    }

    pub mod probes {
        use super::{describe, emit, format_quietly, quote, Call, MASKED};
        use std::fmt::{Debug, Display};
        use std::path::Path;

        /// Holds a value, unless that was within an Err or a None.
        pub struct Probe<'a, T: ?Sized + 'a>(pub Option<&'a T>);

        pub trait ProbeResult<'a, T> {
            fn unwrapped(&self, call: &mut Call) -> Option<&'a T>;
        }

        impl<'a, T, E> ProbeResult<'a, T> for &&Probe<'a, Result<T, E>> {
            fn unwrapped(&self, call: &mut Call) -> Option<&'a T> {
                let inner = self.0?.as_ref().ok();
                if inner.is_some() { call.found("Ok", "ok") } else { call.found("Err", "error") }
                inner
            }
        }

        impl<'a, T> ProbeResult<'a, T> for &&Probe<'a, Option<T>> {
            fn unwrapped(&self, call: &mut Call) -> Option<&'a T> {
                let inner = self.0?.as_ref();
                if inner.is_some() { call.found("Some", "some") } else { call.found("None", "none") }
                inner
            }
        }

        impl<'a> ProbeResult<'a, ()> for &&Probe<'a, bool> {
            fn unwrapped(&self, call: &mut Call) -> Option<&'a ()> {
                if *self.0? { call.found("true", "true") } else { call.found("false", "none") }
                None
            }
        }

        pub trait ProbePlain<'a, T> {
            fn unwrapped(&self, call: &mut Call) -> Option<&'a T>;
        }

        impl<'a, T> ProbePlain<'a, T> for &Probe<'a, T> {
            fn unwrapped(&self, _: &mut Call) -> Option<&'a T> {
                self.0
            }
        }

        pub trait ProbeError {
            fn complaint(&self, call: &mut Call);
        }

        impl<'a, T, E: Debug> ProbeError for &&Probe<'a, Result<T, E>> {
            fn complaint(&self, _: &mut Call) {
                if let Some(&Err(ref error)) = self.0 {
                    emit("message", "error", &describe(error));
                }
            }
        }

        pub trait ProbeDisplay {
            fn displayed(&self, call: &mut Call);
        }

        impl<'a, T: Display + ?Sized> ProbeDisplay for &&Probe<'a, T> {
            fn displayed(&self, _: &mut Call) {
                if let Some(value) = self.0 {
                    let text = format_quietly(format_args!("{}", value));
                    emit("display", "result", &text.map_or(MASKED.to_string(), |text| quote(text.as_bytes())));
                }
            }
        }

        pub trait ProbePath {
            fn file(&self, call: &mut Call, label: &str);
        }

        impl<'a, T: AsRef<Path> + ?Sized> ProbePath for &&Probe<'a, T> {
            fn file(&self, _: &mut Call, label: &str) {
                if let Some(path) = self.0.filter(|path| path.as_ref().is_file()) {
                    emit("value", label, &quote(&::std::fs::read(path).unwrap_or_default()));
                }
            }
        }

        /// What is recorded as bytes. Debug would list numbers, slowly.
        pub trait ProbeBytes {
            fn bytes(&self) -> Option<&[u8]>;
            fn text(&self) -> String {
                self.bytes().map_or(String::new(), quote)
            }
            fn value(&self, _: &mut Call, label: &str) {
                self.bytes().map(|data| emit("value", label, &quote(data)));
            }
            /// Records as much as the call says that it filled. Without a count, it may be room to work in.
            fn buffer(&self, call: &mut Call, label: &str) {
                self.bytes().map(|data| match call.count {
                    Some(n) => emit("value", label, &quote(&data[..n.min(data.len())])),
                    None => emit("aside", label, &quote(data)),
                });
            }
        }

        macro_rules! bytes {
            ($([$($generics:tt)*] $kind:ty),*) => {$(
                impl<'a, 'b, $($generics)*> ProbeBytes for &&Probe<'a, $kind> {
                    fn bytes(&self) -> Option<&[u8]> {
                        self.0.map(|data| &data[..])
                    }
                }
            )*};
        }
        bytes!([] [u8], [] Vec<u8>, [] &'b [u8], [] &'b mut [u8], [] &'b mut Vec<u8>, [const N: usize] [u8; N]);

        pub trait ProbeDebug {
            fn described(&self) -> Option<String>;
            fn text(&self) -> String {
                self.described().unwrap_or_default()
            }
            fn value(&self, call: &mut Call, label: &str) {
                if let Some(text) = self.described() {
                    call.count = call.count.or(text.parse().ok());
                    emit("value", label, &text);
                }
            }
            fn buffer(&self, _: &mut Call, label: &str) {
                self.described().map(|text| emit("aside", label, &text));
            }
        }

        impl<'a, T: Debug + ?Sized> ProbeDebug for &Probe<'a, T> {
            fn described(&self) -> Option<String> {
                self.0.map(|value| describe(&value))
            }
        }

        /// Comes last, for a type that has none of the above.
        pub trait ProbeNothing {
            fn complaint(&self, _: &mut Call) {}
            fn displayed(&self, _: &mut Call) {}
            fn file(&self, _: &mut Call, _: &str) {}
            fn value(&self, _: &mut Call, _: &str) {}
            fn buffer(&self, _: &mut Call, _: &str) {}
            fn text(&self) -> String {
                "_".to_string()
            }
        }

        impl<'a, T: ?Sized> ProbeNothing for Probe<'a, T> {}
    }
}
