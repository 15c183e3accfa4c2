//! Gives its caller values of many shapes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::{fmt, io};

#[derive(Debug, Default)]
pub struct Book {
    pub title: String,
    pub tags: HashMap<&'static str, u8>,
    words: Vec<String>,
    count: usize,
}

pub fn parse(text: &str) -> Result<Book, &'static str> {
    if text.is_empty() {
        return Err("no title");
    }
    let words = text.split(' ').map(String::from).collect();
    Ok(Book { title: text.into(), tags: [("b", 2), ("a", 1), ("c", 3)].into(), words, ..Book::default() })
}

impl Book {
    pub fn load(&mut self, text: &str) -> Option<()> {
        self.title = format!("loaded {text}");
        Some(())
    }

    pub fn title_mut(&mut self) -> &mut String {
        &mut self.title
    }
}

#[derive(Debug)]
pub struct Version(u8, *const u8);

impl std::str::FromStr for Version {
    type Err = ();
    fn from_str(text: &str) -> Result<Self, ()> {
        Ok(Version(text.len() as u8, text.as_ptr()))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

pub struct Opaque;

pub fn open(text: &str) -> Option<Opaque> {
    (!text.is_empty()).then_some(Opaque)
}

pub fn number<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.parse().ok()
}

#[derive(Debug)]
pub struct Ring(pub RefCell<Option<Rc<Ring>>>);

pub fn ring() -> Rc<Ring> {
    let ring = Rc::new(Ring(RefCell::new(None)));
    ring.0.replace(Some(ring.clone()));
    ring
}

pub struct Touchy(pub bool);

impl fmt::Debug for Touchy {
    fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
        if self.0 {
            std::process::abort();
        }
        panic!("the library's own code was run")
    }
}

pub fn touchy(aborts: bool) -> Touchy {
    Touchy(aborts)
}

pub fn fill(buffer: &mut [u8], text: &str) -> usize {
    buffer[buffer.len() - 1] = 1;
    buffer[..text.len()].copy_from_slice(text.to_uppercase().as_bytes());
    text.len()
}

pub fn decode(text: &str, into: &mut Vec<String>) {
    into.extend(text.split(' ').map(String::from));
}

pub fn each(text: &str, mut visit: impl FnMut(usize, &str)) {
    text.split_whitespace().enumerate().for_each(|(i, word)| visit(i, word));
}

pub trait Visitor {
    fn word(&mut self, word: &str);
}

pub fn walk(text: &str, visitor: &mut dyn Visitor) {
    text.split(' ').for_each(|word| visitor.word(word));
}

pub fn render<W: io::Write>(w: &mut W, text: &str) -> io::Result<()> {
    write!(w, "<{text}>")
}

pub fn save(path: &std::path::Path, text: &str) -> io::Result<()> {
    std::fs::write(path, format!("{text}."))
}

pub struct Encoder<W: io::Write>(W);

impl<W: io::Write> Encoder<W> {
    pub fn new(w: W) -> Self {
        Encoder(w)
    }

    pub fn put(&mut self, text: &str) -> io::Result<()> {
        self.0.write_all(text.as_bytes())
    }
}

pub fn reader(text: &str) -> impl io::Read {
    io::Cursor::new(text.repeat(2))
}

pub fn words(text: &str) -> impl Iterator<Item = Result<&str, ()>> {
    text.split(' ').map(|word| if word == "bad" { Err(()) } else { Ok(word) })
}

pub fn ninth(text: &str) -> u8 {
    text.as_bytes()[9]
}
