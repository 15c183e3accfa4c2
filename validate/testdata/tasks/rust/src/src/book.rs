/// Numbered phrases, stored end to end.
#[derive(Default)]
pub struct Book {
    bytes: Vec<u8>,
    spans: Vec<Span>,
}

struct Span {
    start: usize,
    len: usize,
}

impl Book {
    /// Adds a phrase and returns its number.
    pub fn define(&mut self, phrase: &[u8]) -> usize {
        self.spans.push(Span {
            start: self.bytes.len(),
            len: phrase.len(),
        });
        self.bytes.extend_from_slice(phrase);
        self.spans.len() - 1
    }

    /// Returns the phrase with that number.
    pub fn get(&self, number: usize) -> Option<&[u8]> {
        let span = self.spans.get(number)?;
        Some(&self.bytes[span.start..span.start + span.len])
    }

    /// Shortens a phrase to at most `len` bytes. Returns `None` if there is no such phrase.
    pub fn trim(&mut self, number: usize, len: usize) -> Option<()> {
        let span = self.spans.get_mut(number)?;
        let cut = span.len.saturating_sub(len);
        span.len -= cut;
        let end = span.start + span.len;
        self.bytes.drain(end..end + cut);
        if let Some(next) = self.spans.get_mut(number + 1) {
            next.start -= cut;
        }
        Some(())
    }

    /// Returns the number of bytes stored.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn book(phrases: &[&str]) -> Book {
        let mut book = Book::default();
        for phrase in phrases {
            book.define(phrase.as_bytes());
        }
        book
    }

    #[test]
    fn numbers_phrases_in_order() {
        let book = book(&["north", "east"]);
        assert_eq!(book.get(1), Some(&b"east"[..]));
        assert_eq!(book.get(2), None);
    }

    #[test]
    fn trim_frees_bytes() {
        let mut book = book(&["north", "east"]);
        book.trim(0, 1).unwrap();
        assert_eq!(book.get(0), Some(&b"n"[..]));
        assert_eq!(book.get(1), Some(&b"east"[..]));
        assert_eq!(book.size(), 5);
    }

    #[test]
    fn trim_never_lengthens() {
        let mut book = book(&["north"]);
        book.trim(0, 9).unwrap();
        assert_eq!(book.get(0), Some(&b"north"[..]));
    }
}
