#![deny(warnings)]
#![forbid(unsafe_code)]

use shelf::{parse, Book, Encoder, Visitor};
use std::io::{self, Read};

struct Nobody;

impl Visitor for Nobody {
    fn word(&mut self, _: &str) {}
}

fn main() -> io::Result<()> {
    let data = std::fs::read_to_string(std::env::args().nth(1).unwrap())?;
    let (mode, text) = data.split_once(':').unwrap();
    match mode {
        "parse" => drop(parse(text)),
        "fatal" => {
            if parse(text).is_err() {
                std::process::exit(1);
            }
        }
        "load" => {
            let mut book = Book::default();
            book.load(text);
            let title = book.title_mut();
            title.clear();
        }
        "version" => {
            let _: Result<shelf::Version, _> = text.parse();
        }
        "opaque" => assert!(shelf::open(&text.to_lowercase()).is_some()),
        "inferred" => {
            let _n: u8 = shelf::number(text).unwrap();
        }
        "ring" => drop(shelf::ring()),
        "touchy" => drop(shelf::touchy(text == "abort")),
        "fill" => {
            let mut buffer = [0; 64];
            shelf::fill(&mut buffer, text);
        }
        "decode" => {
            let mut words = Vec::new();
            shelf::decode(text, &mut words);
        }
        "each" => shelf::each(text, |_, _word| ()),
        "walk" => shelf::walk(text, &mut Nobody),
        "discard" => shelf::render(&mut io::sink(), text)?,
        "buffer" => shelf::render(&mut Vec::new(), text)?,
        "null" => shelf::render(&mut std::fs::File::create("/dev/null")?, text)?,
        "save" => {
            let path = std::env::temp_dir().join("saved");
            shelf::save(&path, text)?;
        }
        "encoder" => {
            let mut out = Vec::new();
            let mut encoder = Encoder::new(&mut out);
            encoder.put(text)?;
        }
        "drain" => {
            let mut all = String::new();
            shelf::reader(text).read_to_string(&mut all)?;
        }
        "words" => for _ in shelf::words(text) {},
        "count" => _ = shelf::words(text).count(),
        "recovered" => {
            std::panic::set_hook(Box::new(|_| {}));
            let _ = std::panic::catch_unwind(|| shelf::ninth(text));
        }
        "crash" => _ = shelf::ninth(text),
        _ => {
            let mut all = Vec::new();
            Read::read_to_end(&mut shelf::reader(text), &mut all)?;
        }
    }
    Ok(())
}
