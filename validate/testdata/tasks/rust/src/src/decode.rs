use crate::Book;

/// The number of the line that could not be decoded.
#[derive(Debug, PartialEq)]
pub struct Error(pub usize);

/// Decodes lines of `def PHRASE`, `trim NUMBER LENGTH` and `say NUMBER...`,
/// and returns a message for each `say`.
pub fn decode(script: &str) -> Result<Vec<String>, Error> {
    let mut book = Book::default();
    let mut messages = Vec::new();
    for (i, line) in script.lines().enumerate() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let done = match line.split_once(' ') {
            Some(("def", phrase)) => {
                book.define(phrase.as_bytes());
                Some(())
            }
            Some(("trim", args)) => trim(&mut book, args),
            Some(("say", args)) => expand(&book, args).map(|m| messages.push(m)),
            _ => None,
        };
        done.ok_or(Error(i + 1))?;
    }
    Ok(messages)
}

fn trim(book: &mut Book, args: &str) -> Option<()> {
    let (number, len) = args.split_once(' ')?;
    book.trim(number.parse().ok()?, len.parse().ok()?)
}

fn expand(book: &Book, args: &str) -> Option<String> {
    let mut words = Vec::new();
    for number in args.split_whitespace() {
        let phrase = book.get(number.parse().ok()?)?;
        words.push(String::from_utf8_lossy(phrase));
    }
    Some(words.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_messages() {
        let messages = decode("def go\ndef west\nsay 0 1 1").unwrap();
        assert_eq!(messages, ["go west west"]);
    }

    #[test]
    fn reports_the_bad_line() {
        assert_eq!(decode("# empty book\nsay 0"), Err(Error(2)));
    }
}
